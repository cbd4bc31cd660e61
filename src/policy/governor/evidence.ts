import type { Tally } from '../estimator/counters.ts';
import type { Work } from '../estimator/queue-estimator.ts';

/** What the governor's stages are told about the time since the last reading. */
export interface Evidence {
  now: number;
  tally: Tally;
  before: Work;
  work: Work;
  arrivals: number;
  /** Slots of ready workers. */
  slots: number;
  /** Slots of one worker. */
  concurrency: number;
  /** The smallest change in slots: one worker, or one slot while a single worker can be slowed. */
  grain: number;
  /** The time for a change of size to take effect and be seen. */
  settle: number;
  /** The usual job time, once it has been measured or guessed. */
  jobTime: number | undefined;
}
