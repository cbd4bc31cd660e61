import type { Bounded } from './limits.ts';
import type { Amount } from './options.ts';
import { wholeWorkers } from './planner/deadlines.ts';
import type { Assessment } from './queue-policy.ts';
import { workersIn } from './settings.ts';
import { fleetDemand } from './several-queues.ts';

export type ReasonCode =
  | 'deadline'
  | 'backlog'
  | 'standing'
  | 'forecast'
  | 'headroom'
  | 'busy'
  | 'wake'
  | 'linger'
  | 'paused'
  | 'idle'
  | 'adopting'
  | 'unknown'
  | 'fallback';

/** The size that the work asks for, before any limit, and the demand that set it. */
export interface Wish {
  workers: number;
  code: ReasonCode;
  /** The queue that asks for most. */
  leader: Assessment | undefined;
}

const planned = ({ plan }: Assessment): number =>
  Math.max(plan.backlog, plan.standing, plan.forecast?.workers ?? 0);
const overall = (assessment: Assessment): number => Math.max(planned(assessment), assessment.plan.busy);

function codeFor({ plan, queue, reading }: Assessment, workers: number): ReasonCode {
  if (workers === 0) return reading.paused ? 'paused' : 'idle';
  const [backlog, standing] = [wholeWorkers(plan.backlog), wholeWorkers(plan.standing)];
  if (
    wholeWorkers(plan.forecast?.workers ?? 0) >
    Math.max(backlog, standing, plan.busy, +(reading.waiting > 0 || reading.nextDueIn === 0))
  )
    return 'forecast';
  if (backlog > 0 && backlog >= Math.max(standing, plan.busy))
    return queue.backlogPerWorker === undefined ? 'deadline' : 'backlog';
  if (standing > 0 && standing >= plan.busy) return 'standing';
  if (plan.busy > 0 || (reading.inFlight ?? 0) > 0) return 'busy';
  const ready = reading.waiting > 0 || (reading.abandoned ?? 0) > 0 || reading.nextDueIn === 0;
  return ready && !reading.paused ? 'wake' : 'linger';
}

/** Joins the queues' demands. With `capped`, each is first held to the workers that its queue can feed. */
function size(
  assessments: readonly Assessment[],
  headroom: Amount,
  capped: boolean,
): { bare: number; workers: number } {
  const total = (demandOf: (assessment: Assessment) => number): number =>
    wholeWorkers(
      fleetDemand(assessments, (each) => Math.min(demandOf(each), (capped && each.cap?.workers) || Infinity)),
    );
  const bare = Math.max(total(overall), ...assessments.map(({ plan }) => plan.awake));
  if (headroom === 0 || assessments.every(({ reading }) => reading.paused)) return { bare, workers: bare };
  // Headroom goes on what the work needs. On top of the workers kept, it would feed on itself.
  const base = total((each) => Math.max(planned(each), each.plan.load));
  const most = capped ? fleetDemand(assessments, ({ cap }) => cap?.workers ?? Infinity) : Infinity;
  return { bare, workers: Math.max(bare, Math.min(most, base + workersIn(headroom, base))) };
}

export function wishOf(assessments: readonly Assessment[], headroom: Amount): Wish {
  const { bare, workers } = size(assessments, headroom, false);
  const weight = (each: Assessment): number => overall(each) + each.plan.awake / 100;
  const [leader] = assessments.toSorted((a, b) => weight(b) - weight(a));
  if (!leader) return { workers: 0, code: 'unknown', leader };
  return { workers, code: workers > bare ? 'headroom' : codeFor(leader, workers), leader };
}

/** Takes from a wish the workers that could not be given work. */
export function withinParallelism(wish: Wish, assessments: readonly Assessment[], headroom: Amount): Bounded {
  const binding = assessments.find((each) => each.cap && each.cap.workers < wish.workers);
  const workers = binding ? size(assessments, headroom, true).workers : wish.workers;
  return workers < wish.workers ? { workers, limitedBy: binding?.cap?.name } : { workers: wish.workers };
}
