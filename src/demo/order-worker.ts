// One of the demo's workers. The demo's pid is an argument, since the demo may die before this gets to ask.
import { setTimeout as pause } from 'node:timers/promises';
import { consume } from '../worker.ts';

const ORPHAN_CHECK_MS = 1000;

const [path = '', concurrency, jobTimeMs, demoPid] = process.argv.slice(2);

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
  if (process.ppid !== Number(demoPid)) void worker.drain({ timeout: '1s' }).finally(() => process.exit());
}, ORPHAN_CHECK_MS).unref();

await worker.drainOnSignals();
