/** What one fleet asks of the shared budgets. Counts are workers. */
export interface Claim {
  fleet: string;
  priority: number;
  /** 0 with no backlog, 1 at the promise's deadline. */
  urgency: number;
  /** At work or starting now. */
  active: number;
  min: number;
  /** Those that would have work to do. */
  needed: number;
  /** Those and the spare ones. */
  wanted: number;
  /** What one worker takes of each resource. */
  costs: ReadonlyMap<string, number>;
}

export interface Capacity {
  configured: number;
  /** Lower than `configured` while a health signal is bad. */
  allowed: number;
}

export interface Allocation {
  shares: Map<string, number>;
  /** What the shares take of each resource. */
  taken: Map<string, number>;
}

/** Moving a worker between fleets costs a drain and a start, so a rival must be clearly worse off. */
const HOLDER_ADVANTAGE = 2;
const URGENCY_FLOOR = 0.05;
const ROUNDING = 1e-9;

export function workersThatFit(room: number, cost: number): number {
  return Math.floor(room / cost + ROUNDING);
}

/**
 * Shares out budgets in rounds: one worker for each fleet with work, then minimums, then workers that have
 * work to do, and idle ones last. Within a round it goes by priority, then by nearness to breaking the promise.
 */
export function allocate(claims: readonly Claim[], capacities: ReadonlyMap<string, Capacity>): Allocation {
  const shares = new Map(claims.map(({ fleet }) => [fleet, 0]));
  const taken = new Map<string, number>();
  const shareOf = (claim: Claim): number => shares.get(claim.fleet) ?? 0;
  const grant = (claim: Claim, workers: number, bound: keyof Capacity): boolean => {
    for (const [resource, cost] of claim.costs) {
      const room = (capacities.get(resource)?.[bound] ?? 0) - (taken.get(resource) ?? 0);
      if (workersThatFit(room, cost) < workers) return false;
    }
    for (const [resource, cost] of claim.costs)
      taken.set(resource, (taken.get(resource) ?? 0) + cost * workers);
    shares.set(claim.fleet, shareOf(claim) + workers);
    return true;
  };
  const pull = (claim: Claim): number =>
    ((URGENCY_FLOOR + claim.urgency) ** 2 * (shareOf(claim) < claim.active ? HOLDER_ADVANTAGE : 1)) /
    (shareOf(claim) + 1);

  if (claims.every((claim) => grant(claim, claim.wanted, 'allowed'))) return { shares, taken };
  taken.clear();
  for (const { fleet } of claims) shares.set(fleet, 0);

  // Neither priority nor a bad health signal may starve a fleet of its first worker.
  for (const claim of claims.toSorted((a, b) => pull(b) - pull(a))) {
    if (claim.needed > 0) grant(claim, 1, 'configured');
  }
  for (const level of ['min', 'needed', 'wanted'] as const) {
    const asking = new Set(claims.filter((claim) => shareOf(claim) < Math.min(claim[level], claim.wanted)));
    while (asking.size > 0) {
      let next: Claim | undefined;
      for (const claim of asking) {
        if (!next || (claim.priority - next.priority || pull(claim) - pull(next)) > 0) next = claim;
      }
      const claim = next as Claim;
      const isDone = !grant(claim, 1, 'allowed') || shareOf(claim) >= Math.min(claim[level], claim.wanted);
      if (isDone) asking.delete(claim);
    }
  }
  return { shares, taken };
}
