import type { TargetObservation } from '../../contracts/target.ts';
import type { Decision } from '../../policy/decision.ts';
import { formatDuration } from '../../time/format-duration.ts';
import type { Trouble } from '../conditions.ts';
import type { QueueSight } from './queue-watch.ts';

const STARTS_OVERDUE_MIN_SECONDS = 120;
const STARTUPS_UNTIL_OVERDUE = 4;
/** A risk that comes and goes with each look is one episode. */
const RISK_LINGERS_MS = 30_000;

export function unreadableQueues(sights: readonly QueueSight[]): Trouble[] {
  return sights
    .filter(({ error }) => error !== undefined)
    .map(({ spec, error }) => ({
      code: 'queue-unknown',
      subject: spec.name,
      message: `The state of ${spec.label} is unknown: ${error}`,
      ended: `${spec.label} can be read now.`,
    }));
}

export function platformFault(action: 'observe' | 'scale', label: string, cause: string): Trouble {
  return {
    code: action === 'observe' ? 'workers-unknown' : 'scale-failed',
    message: `Cannot ${action} ${label}, so the fleet stays as it is: ${cause}`,
    ended: `${label} answers again.`,
  };
}

export function platformProblems({ problems = [] }: TargetObservation): Trouble[] {
  return problems.map(({ code, message, fix }) => ({
    code,
    message: `${message.replace(/\.$/, '')}. ${fix}`,
    ended: `This is over: ${message}`,
  }));
}

/** Troubles that show only over several looks. */
export class SlowTroubles {
  #ready = 0;
  #awaitedSinceMs: number | undefined;
  #risk: { text: string; seenAtMs: number } | undefined;

  find(nowMs: number, seen: TargetObservation, decision: Decision): Trouble[] {
    return [...this.#overdueStarts(nowMs, seen, decision), ...this.#promiseAtRisk(nowMs, decision)];
  }

  #overdueStarts(nowMs: number, { ready, starting }: TargetObservation, decision: Decision): Trouble[] {
    if (starting === 0 || ready > this.#ready) this.#awaitedSinceMs = undefined;
    this.#ready = ready;
    if (starting === 0) return [];
    this.#awaitedSinceMs ??= nowMs;
    const waitedSeconds = (nowMs - this.#awaitedSinceMs) / 1000;
    const usualSeconds = decision.estimates.startup ?? 0;
    if (waitedSeconds < Math.max(STARTS_OVERDUE_MIN_SECONDS, STARTUPS_UNTIL_OVERDUE * usualSeconds))
      return [];
    return [
      {
        code: 'workers-not-starting',
        message: `No worker has become ready in ${formatDuration(waitedSeconds)}, with ${starting} asked for. Look at the workers' logs and at the platform's free capacity.`,
        ended: 'No worker is overdue any more.',
      },
    ];
  }

  #promiseAtRisk(nowMs: number, { atRisk, limitedBy, reason }: Decision): Trouble[] {
    // A risk that the fleet is free to grow out of is already in the line that reports the growth.
    if (atRisk && limitedBy !== undefined) this.#risk = { text: reason.text, seenAtMs: nowMs };
    if (!this.#risk || nowMs - this.#risk.seenAtMs > RISK_LINGERS_MS) return [];
    return [
      { code: 'held-back', message: this.#risk.text, ended: 'No limit is putting the promise at risk now.' },
    ];
  }
}
