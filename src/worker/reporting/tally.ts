import type { JobSample } from '../../contracts/report.ts';

type Counted = JobSample & { count: number };

const SAMPLES_KEPT = 400;

const toSeconds = (ms: number): number => Math.max(0, Math.round(ms * 10) / 10_000);

/** Halves a list, each sample that stays standing for its neighbour too. */
function halve(samples: readonly Counted[]): Counted[] {
  return samples.flatMap((sample, index) =>
    index % 2 === 0 ? [{ ...sample, count: sample.count + (samples[index + 1]?.count ?? 0) }] : [],
  );
}

/** One consumer's totals, and an even sample of its completed jobs, in bounded memory. */
export class Tally {
  completed = 0;
  failed = 0;
  redelivered = 0;
  readonly queue: string | undefined;
  #samples: Counted[] = [];
  #jobsPerSample = 1;

  constructor(queue: string | undefined) {
    this.queue = queue;
  }

  complete(ranMs: number, waitedMs: number | undefined): void {
    this.completed++;
    const last = this.#samples.at(-1);
    if (last && last.count < this.#jobsPerSample) {
      last.count++;
      return;
    }
    if (this.#samples.length === SAMPLES_KEPT) {
      this.#samples = halve(this.#samples);
      this.#jobsPerSample *= 2;
    }
    const wait = waitedMs !== undefined && Number.isFinite(waitedMs) ? { wait: toSeconds(waitedMs) } : {};
    this.#samples.push({ ...wait, time: toSeconds(ranMs), count: 1 });
  }

  /** Empties the sample. The counts add up to the jobs completed since the last call. */
  takeSamples(most: number): JobSample[] {
    let samples = this.#samples;
    this.#samples = [];
    this.#jobsPerSample = 1;
    while (samples.length > Math.max(1, most)) samples = halve(samples);
    const queue = this.queue === undefined ? {} : { queue: this.queue };
    return samples.map(({ count, ...sample }) => ({ ...sample, ...queue, ...(count > 1 ? { count } : {}) }));
  }
}
