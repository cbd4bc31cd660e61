import type { Estimates } from './decision.ts';
import type { Verdict } from './governor/governor.ts';
import type { Assessment, Portion } from './queue-policy.ts';
import type { Reading } from './reading.ts';
import type { QueueSettings } from './settings.ts';

const SEVERITY = ['off', 'healthy', 'blind', 'strained', 'rate-limited', 'down'];

/** Queues that share slots hold the fleet in proportion to the jobs that they are running. */
export function portionsOf(
  queues: readonly QueueSettings[],
  readings: readonly (Reading | undefined)[],
  ready: number,
): Portion[] {
  const claims = queues.map(({ sharesSlots, concurrency }, index) => {
    const reading = readings[index];
    if (!sharesSlots || !reading) return { running: 0, weight: 0 };
    const running = (reading.inFlight ?? 0) / concurrency;
    const backlogged = reading.waiting > 0 && !reading.paused;
    return { running, weight: running + (backlogged ? 0.01 : 1e-6) };
  });
  const running = claims.reduce((sum, claim) => sum + claim.running, 0);
  const weight = claims.reduce((sum, claim) => sum + claim.weight, 0);
  return claims.map((claim) =>
    claim.weight === 0
      ? { share: 1, available: ready }
      : { share: claim.weight / weight, available: Math.max(0, ready - (running - claim.running)) },
  );
}

/** Demands on shared slots add up. A queue with slots of its own in every worker is served alongside them. */
export function fleetDemand(
  assessments: readonly Assessment[],
  demandOf: (assessment: Assessment) => number,
): number {
  let [shared, apart] = [0, 0];
  for (const assessment of assessments) {
    if (assessment.queue.sharesSlots) shared += demandOf(assessment);
    else apart = Math.max(apart, demandOf(assessment));
  }
  return Math.max(shared, apart);
}

/**
 * The lowest ceiling among the queues with work. One queue's outage does not stop the work of the others:
 * it leaves the fleet at what they need, which `neededBy` gives.
 */
export function fleetVerdict(
  assessments: readonly Assessment[],
  neededBy: (queues: Assessment[]) => number,
): Verdict {
  const working = assessments.filter(({ view, reading }) => view.work.unfinished > 0 && !reading.paused);
  const others = neededBy(working.filter(({ verdict }) => verdict.state !== 'down'));
  const verdicts = (working.length > 0 ? working : assessments).map(({ verdict }): Verdict => {
    if (verdict.state !== 'down' || others === 0) return verdict;
    return { ...verdict, ceiling: others, concurrency: undefined };
  });
  const tightness = ({ ceiling = Number.MAX_SAFE_INTEGER, concurrency }: Verdict): number =>
    ceiling - (concurrency ? 1 / (1 + concurrency) : 0);
  verdicts.sort(
    (a, b) => tightness(a) - tightness(b) || SEVERITY.indexOf(b.state) - SEVERITY.indexOf(a.state),
  );
  return verdicts[0] ?? { state: 'blind' };
}

/** Rates add up, the age is the oldest, and the job time is the mean over what arrives. */
export function fleetEstimates(assessments: readonly Assessment[]): Estimates {
  const [first, ...rest] = assessments.map(({ estimates }) => estimates);
  const total: Estimates = { ...first };
  for (const next of rest) {
    if (next.jobTime !== undefined) {
      const [mine, theirs] = [(total.arrivalsPerSecond ?? 0) + 1e-9, (next.arrivalsPerSecond ?? 0) + 1e-9];
      total.jobTime = ((total.jobTime ?? next.jobTime) * mine + next.jobTime * theirs) / (mine + theirs);
    }
    for (const key of ['arrivalsPerSecond', 'completionsPerSecond', 'failuresPerSecond'] as const) {
      if (next[key] !== undefined) total[key] = (total[key] ?? 0) + next[key];
    }
    if ((next.oldestAge ?? 0) > (total.oldestAge ?? 0)) {
      total.oldestAge = next.oldestAge;
      total.ageEstimated = next.ageEstimated;
    }
  }
  return total;
}
