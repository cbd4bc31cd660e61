import type { Slices } from '../estimator/arrivals.ts';

/** The times that a plan works within, in seconds. */
export interface Horizon {
  /** The longest that a job can wait and still be expected to finish in time. */
  budget: number;
  /** The wait past which a typical job is late. */
  limit: number;
  /** The wait to plan for: less than the budget where there is time to react. */
  aim: number;
  /** The time to allow for a new worker to start. */
  lead: number;
  /** How soon to clear work that can no longer start in time. */
  catchUp: number;
  /** A new worker would come too late for a job that arrives now, so only standing capacity helps. */
  exposed: boolean;
}

export interface Capacity {
  ready: number;
  /** Pairs of the time when a batch of starting workers should be ready and its size. */
  pending: readonly number[];
}

/** The slowest jobs take about this many mean job times. */
const TAIL_JOB_TIMES = 4;
const TYPICAL_JOB_TIMES = 2;

export function horizonFor(finishWithin: number, jobTime: number, lead: number, interval: number): Horizon {
  const budget = Math.max(finishWithin / 4, finishWithin - TAIL_JOB_TIMES * jobTime);
  const aim = finishWithin > 1.5 * lead ? budget * 0.75 : budget;
  const catchUp = lead + Math.max(interval, lead / 2, 1);
  const limit = Math.max(budget, finishWithin - TYPICAL_JOB_TIMES * jobTime);
  return { budget, limit, aim, lead, catchUp, exposed: aim < lead + 2 * interval };
}

/**
 * The smallest fleet that starts every slice of the backlog by its deadline, as a fraction of workers.
 * The backlog and its slices are in worker-seconds.
 */
export function workersForDeadlines(
  backlog: number,
  slices: Slices,
  fleet: Capacity,
  horizon: Horizon,
  now: number,
): number {
  const { ready, pending } = fleet;
  let need = 0;
  for (let slice = 0; slice < slices.ages.length; slice++) {
    const work = backlog - (slices.behind[slice] ?? 0);
    if (work <= 0) break;
    const dueIn = horizon.aim - (slices.ages[slice] ?? 0);
    if (work <= ready * dueIn) {
      need = Math.max(need, work / dueIn);
      continue;
    }
    const within = Math.max(dueIn, horizon.catchUp);
    let present = ready;
    let done = ready * within;
    for (let batch = 0; batch < pending.length; batch += 2) {
      const count = pending[batch + 1] ?? 0;
      present += count;
      // Workers that are late count as if they had come: asking again would bring none sooner.
      done += count * Math.max(0, within - Math.max(-horizon.aim / 2, (pending[batch] ?? now) - now));
    }
    const workers = work > done ? present + (work - done) / (within - horizon.lead) : (present * work) / done;
    need = Math.max(need, workers);
  }
  return need;
}

/** A busy worker wastes nothing: this many of those present still have a backlog to work on. */
export function workersToKeep(present: number, ready: number, backlog: number, interval: number): number {
  return backlog > (ready * interval) / 2 ? Math.min(present, Math.ceil(backlog / (2 * interval))) : 0;
}

/** Rounds up, but not for an error in the last digits. */
export function wholeWorkers(workers: number): number {
  return Math.max(0, Math.ceil(workers - 1e-6));
}
