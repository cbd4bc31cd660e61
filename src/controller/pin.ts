import type { Limit } from '../policy/observation.ts';

/** A size that someone fixed by hand. It yields to `max` and to budgets, and outranks everything else. */
export interface Pin {
  workers: number;
  /** Epoch time. Absent for a pin that lasts until it is lifted. */
  untilMs?: number;
  by: string;
  why?: string;
}

export function pinLimit({ workers }: Pin): Limit {
  return { name: 'pin', kind: 'pin', floor: workers, ceiling: workers };
}

export function describePin({ workers, untilMs, by, why }: Pin): string {
  const until = untilMs === undefined ? 'it is unpinned' : new Date(untilMs).toISOString();
  return `Pinned at ${workers} by ${by} until ${until}${why ? `: ${why}` : '.'}`;
}
