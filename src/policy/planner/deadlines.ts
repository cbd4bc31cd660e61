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
/** The share of the budget to plan for, where there is time to react. The rest absorbs surprises. */
const AIM = { usual: 0.75, burst: 0.9, flow: 0.7 };
/** Work that has gone on for this many promises is turning, and has turned, from a burst into a flow. */
const FLOW_AFTER = { from: 3, to: 7 };
/** A surge's backlog is cleared in this share of the time that a job may wait. */
export const SURGE_CLEARING = 0.7;

/**
 * Spreading a burst over more of the budget saves start-ups. A lasting flow costs the same however long it waits, so it
 * keeps more in hand for an incident. `promises` is how long work has gone on without a break.
 */
export function aimShareAfter(promises: number): number {
  const flow = Math.min(1, Math.max(0, (promises - FLOW_AFTER.from) / (FLOW_AFTER.to - FLOW_AFTER.from)));
  return AIM.burst + flow * (AIM.flow - AIM.burst);
}

export function horizonFor(
  finishWithin: number,
  jobTime: number,
  lead: number,
  interval: number,
  share = AIM.usual,
): Horizon {
  const budget = Math.max(finishWithin / 4, finishWithin - TAIL_JOB_TIMES * jobTime);
  const aim = finishWithin > 1.5 * lead ? budget * share : budget;
  const catchUp = lead + Math.max(interval, lead / 2, budget / 10, 1);
  const limit = Math.max(budget, finishWithin - TYPICAL_JOB_TIMES * jobTime);
  const exposed = (aim < budget ? budget * AIM.usual : aim) < lead + 2 * interval;
  return { budget, limit, aim, lead, catchUp, exposed };
}

/** The seconds that a plan leaves for starting `work` of this age. What those ready cannot start in time waits for help. */
function secondsFor(work: number, age: number, ready: number, horizon: Horizon): number {
  const dueIn = horizon.aim - age;
  return work <= ready * dueIn ? dueIn : Math.max(dueIn, horizon.catchUp);
}

function workersForSlice(work: number, age: number, fleet: Capacity, horizon: Horizon, now: number): number {
  const { ready, pending } = fleet;
  const within = secondsFor(work, age, ready, horizon);
  let present = ready;
  let done = ready * within;
  if (work <= ready * (horizon.aim - age)) return work / within;
  for (let batch = 0; batch < pending.length; batch += 2) {
    const count = pending[batch + 1] ?? 0;
    present += count;
    // Workers that are late count as if they had come: asking again would bring none sooner.
    done += count * Math.max(0, within - Math.max(-horizon.aim / 2, (pending[batch] ?? now) - now));
  }
  return work > done ? present + (work - done) / (within - horizon.lead) : (present * work) / done;
}

/**
 * The smallest fleet that starts every slice of the backlog by its deadline, as a fraction of workers.
 * The backlog and its slices are in worker-seconds. `binding` is told the work and the seconds that set the size.
 */
export function workersForDeadlines(
  backlog: number,
  slices: Slices,
  fleet: Capacity,
  horizon: Horizon,
  now: number,
  binding?: { work: number; seconds: number },
): number {
  let need = 0;
  for (let slice = 0; slice < slices.ages.length; slice++) {
    const work = backlog - (slices.behind[slice] ?? 0);
    if (work <= 0) break;
    const age = slices.ages[slice] ?? 0;
    const workers = workersForSlice(work, age, fleet, horizon, now);
    if (workers <= need) continue;
    need = workers;
    if (binding) Object.assign(binding, { work, seconds: secondsFor(work, age, fleet.ready, horizon) });
  }
  return need;
}

/**
 * Where a new worker comes too late for a job that arrives now, a backlog shows a rise too late. This is the fleet for
 * the `load` expected and the backlog that it will have built by then, or 0 if those present will cope.
 */
export function workersForSurge(
  backlog: number,
  load: number,
  fleet: Capacity,
  horizon: Horizon,
  now: number,
): number {
  const { ready, pending } = fleet;
  const { lead, limit, exposed } = horizon;
  if (!exposed || load <= ready) return 0;
  let left = backlog + (load - ready) * lead;
  if (left <= ready * limit) return 0;
  for (let batch = 0; batch < pending.length; batch += 2)
    left -= (pending[batch + 1] ?? 0) * Math.min(lead, Math.max(0, now + lead - (pending[batch] ?? now)));
  return load + Math.max(0, left) / (limit * SURGE_CLEARING);
}

/** A busy worker wastes nothing: this many of those present still have a backlog to work on. */
export function workersToKeep(present: number, ready: number, backlog: number, interval: number): number {
  return backlog > (ready * interval) / 2 ? Math.min(present, Math.ceil(backlog / (2 * interval))) : 0;
}

/** Rounds up, but not for an error in the last digits. */
export function wholeWorkers(workers: number): number {
  return Math.max(0, Math.ceil(workers - 1e-6));
}
