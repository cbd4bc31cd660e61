import type { StrainRecord } from './strain.ts';

/** What the governor's stages are told about the present, when they set a ceiling. */
export interface Standing {
  now: number;
  waiting: number;
  running: number;
  /** Ready plus starting. */
  presentSlots: number;
  concurrency: number;
  /** How near the oldest job is to breaking the promise, which it does at 1. */
  urgency: number;
  /** The same for the last job waiting, if the fleet stays as it is. */
  outlook: number;
  finishWithin: number;
  /** The time for a change of size to take effect and be seen. */
  settle: number;
  record: Readonly<StrainRecord>;
}
