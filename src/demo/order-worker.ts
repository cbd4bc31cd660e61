// One of the demo's workers. Its arguments are the queue's file, its concurrency, and a job's time in milliseconds.
import { setTimeout as pause } from 'node:timers/promises';
import { consume } from '../worker.ts';

const ORPHAN_CHECK_MS = 1000;

const [path = '', concurrency, jobTimeMs] = process.argv.slice(2);
const demoPid = process.ppid;

const worker = await consume({
  // The result is counted from the records, so they must outlast the longest run.
  queue: { type: 'sqlite', path, retention: '30d' },
  concurrency: Number(concurrency),
  timeout: '1d',
  // An order is a wait, as for a call to a payment API, so a small machine can run a large fleet.
  handle: ({ signal }) => pause(Number(jobTimeMs), undefined, { signal }),
});

// Real workers outlive a killed controller, but no later one would come for these.
setInterval(() => {
  if (process.ppid !== demoPid) void worker.drain({ timeout: '1s' }).finally(() => process.exit());
}, ORPHAN_CHECK_MS).unref();

await worker.drainOnSignals();
