import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';
import { consume, openProducer } from '../../src/worker.ts';
import { type Check, median, type Result } from '../check.ts';

const STAGES = 20;
const BATCH = 1000;
// Over the 700,000 jobs between the two windows, a leak of three bytes a job is past the heap's allowance.
const GROWTH_MAX_MB = { heapUsed: 2, rss: 25 };

function judge(samples: readonly NodeJS.MemoryUsage[], kind: 'heapUsed' | 'rss', jobs: number): Result {
  const megabytes = (from: number): number =>
    median(samples.slice(from, from + 3).map((at) => at[kind] / 1e6));
  // The first stages are left out: code is still being compiled, and caches are filling.
  const [early, late] = [megabytes(3), megabytes(STAGES - 3)];
  const name = kind === 'rss' ? 'resident memory' : 'the heap';
  return {
    text: `${name} went from ${early.toFixed(1)} MB to ${late.toFixed(1)} MB in a run of ${jobs} jobs (at most ${GROWTH_MAX_MB[kind]} MB more)`,
    met: late - early <= GROWTH_MAX_MB[kind],
  };
}

/** One worker with everything that keeps state in use: keys, retries, signals and reports. */
async function sampleMemory(path: string, batchesAStage: number): Promise<NodeJS.MemoryUsage[]> {
  setFlagsFromString('--expose-gc');
  const collectGarbage = runInNewContext('gc') as () => void;
  const queue = { type: 'sqlite' as const, path, retention: '1s' };
  let left = 0;
  let onBatchDone = (): void => {};
  const producer = await openProducer(queue);
  const worker = await consume<number>({
    queue,
    concurrency: 100,
    order: 'key',
    backoff: { first: '0s' },
    report: { fleet: 'bench', transport: async () => ({ drain: false, expiresIn: 20, reportIn: 1 }) },
    onEvent() {},
    async handle({ body, attempt, signal }) {
      signal.throwIfAborted();
      if (body % 100 === 0 && attempt === 1) throw new Error('declined');
      if (--left === 0) onBatchDone();
    },
  });
  const samples: NodeJS.MemoryUsage[] = [];
  for (let batch = 0; batch < STAGES * batchesAStage; batch++) {
    left = BATCH;
    const done = new Promise<void>((resolve) => {
      onBatchDone = resolve;
    });
    await producer.enqueueMany(
      Array.from({ length: BATCH }, (_, body) =>
        body % 4 === 1 ? { body, key: `${batch}-${body % 200}` } : { body },
      ),
    );
    await done;
    if ((batch + 1) % batchesAStage > 0) continue;
    collectGarbage();
    samples.push(process.memoryUsage());
  }
  await Promise.all([worker.drain(), producer.close()]);
  return samples;
}

export const check: Check = {
  about: "a worker's memory stays flat over a million jobs on the SQLite queue (argument: another number)",
  long: true,
  async run([jobs = '1000000']) {
    const dir = mkdtempSync(join(tmpdir(), 'tidewright-bench-'));
    try {
      const batchesAStage = Math.ceil(Number(jobs) / STAGES / BATCH);
      const samples = await sampleMemory(join(dir, 'jobs.db'), batchesAStage);
      return (['heapUsed', 'rss'] as const).map((kind) =>
        judge(samples, kind, STAGES * batchesAStage * BATCH),
      );
    } finally {
      rmSync(dir, { recursive: true, force: true });
    }
  },
};
