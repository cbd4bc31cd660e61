import type { HeldJob } from './held-job.ts';

/** Keeps each key's jobs in turn, for brokers that hand over several of one key at once. */
export class KeyLanes {
  readonly #lanes = new Map<string, HeldJob[]>();

  /** Whether the job is first in its lane, and so may start. */
  join(job: HeldJob): boolean {
    const { key } = job.delivery;
    if (key === undefined) return true;
    const lane = this.#lanes.get(key);
    if (lane) lane.push(job);
    else this.#lanes.set(key, [job]);
    return !lane;
  }

  /** The job is over for good. Returns the one whose turn it now is. */
  advance(job: HeldJob): HeldJob | undefined {
    const { key } = job.delivery;
    const lane = key === undefined ? undefined : this.#lanes.get(key);
    if (key === undefined || lane?.[0] !== job) return undefined;
    lane.shift();
    if (lane.length === 0) this.#lanes.delete(key);
    return lane[0];
  }

  /** The job will come again. Returns those behind it, which must not overtake it. */
  cut(job: HeldJob): HeldJob[] {
    const { key } = job.delivery;
    const lane = key === undefined ? undefined : this.#lanes.get(key);
    const place = lane?.indexOf(job) ?? -1;
    if (key === undefined || !lane || place < 0) return [];
    if (place === 0) this.#lanes.delete(key);
    return lane.splice(place).slice(1);
  }
}
