import type { Work } from './estimator/queue-estimator.ts';
import type { Moment } from './estimator/timeline.ts';
import type { Reading } from './reading.ts';
import { restored } from './saved.ts';

/** Shorter jobs spend so much of their time being fetched that a count of running ones says little. */
const SHORTEST_VISIBLE_JOB_SECONDS = 0.02;

export interface Cap {
  name: 'parallelism' | 'idle-workers';
  workers: number;
}

/** The most workers that the broker says it can feed. */
export function declaredCap(
  { maxParallel = Infinity, maxWorkers = Infinity }: Reading,
  concurrency: number,
): Cap | undefined {
  const workers = Math.min(Math.ceil(maxParallel / concurrency), Math.floor(maxWorkers));
  return workers < Infinity ? { name: 'parallelism', workers } : undefined;
}

interface State {
  /** The most jobs for each worker seen during this backlog. Real concurrency may be under the configured one. */
  perWorker: number;
  idleSince: number | null;
  readings: number;
  mostRunning: number;
  cap: number | null;
  changedAt: number;
}

const FRESH: State = { perWorker: 1, idleSince: null, readings: 0, mostRunning: 0, cap: null, changedAt: 0 };

/** Infers a cap from workers that stay idle beside a backlog, as with one hot FIFO group or a broker's rate limit. */
export class IdleWorkers {
  readonly state: State;

  constructor(saved?: unknown) {
    this.state = restored({ ...FRESH }, saved);
  }

  /** `ready` is the workers that are free to take this queue's jobs. */
  observe(
    work: Work,
    ready: number,
    moment: Moment,
    timing: { lead: number; jobTime: number; concurrency: number },
  ): Cap | undefined {
    const { state } = this;
    if (!work.seen || work.waiting === 0 || timing.jobTime < SHORTEST_VISIBLE_JOB_SECONDS) {
      Object.assign(state, FRESH);
      return undefined;
    }
    const patience = Math.max(10, timing.lead, 3 * moment.interval);
    if (ready >= 1)
      state.perWorker = Math.min(timing.concurrency, Math.max(state.perWorker, work.running / ready));
    const used = work.running / state.perWorker;
    if (ready - used >= 1 && used < 0.7 * ready && work.waiting > ready - used)
      this.#whileIdle(used, moment.now, patience);
    else {
      Object.assign(state, { idleSince: null, readings: 0, mostRunning: 0 });
      // Either the spare worker found work too, or it is time to look again.
      const outgrown = used > (state.cap ?? Infinity) - 0.5 || moment.now - state.changedAt > 10 * patience;
      if (state.cap !== null && outgrown) {
        Object.assign(state, { cap: state.cap > 4 * ready ? null : state.cap * 2, changedAt: moment.now });
      }
    }
    return state.cap === null ? undefined : { name: 'idle-workers', workers: state.cap };
  }

  #whileIdle(used: number, now: number, patience: number): void {
    const { state } = this;
    state.idleSince ??= now;
    state.mostRunning = Math.max(state.mostRunning, used);
    if (++state.readings < 3 || now - state.idleSince < patience) return;
    // With nothing running at all, the workers may only be slow to connect.
    if (state.mostRunning === 0 && now - state.idleSince < 3 * patience) return;
    const cap = Math.ceil(state.mostRunning * 1.1) + 1;
    Object.assign(state, { cap, changedAt: now, idleSince: now, readings: 0, mostRunning: 0 });
  }
}
