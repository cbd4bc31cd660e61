import { cleanFleet, cleanReading } from './clean-input.ts';
import type { Decision } from './decision.ts';
import { applyLimits } from './limits.ts';
import type { Observation } from './observation.ts';
import type { PolicyOptions } from './options.ts';
import { isRecord, type Json, restored } from './saved.ts';
import { resolveSettings } from './settings.ts';

export type { Decision, Estimates, GovernorView, Reason } from './decision.ts';
export type { FleetSize, Limit, Observation } from './observation.ts';
export type { Amount, PolicyOptions, QueueOptions, RailOptions } from './options.ts';
export type { Reading } from './reading.ts';
export type { Json } from './saved.ts';

export interface Policy {
  decide(observation: Observation): Decision;
  /** What it has learned, to pass to `createPolicy` later. */
  save(): Json;
}

/** Sizes a fleet so that its backlog clears inside the promise. */
export function createPolicy(options: PolicyOptions, saved?: unknown): Policy {
  const settings = resolveSettings(options);
  const state = restored<{ readAt: number | null }>({ readAt: null }, isRecord(saved) ? saved : undefined);
  return {
    save: () => ({ ...state }),
    decide({ at, queue, queues, limits = [], ...observation }) {
      const fleet = cleanFleet(observation.fleet);
      let [need, unknown] = [0, false];
      for (const { name, finishWithin, jobTime, concurrency, backlogPerWorker } of settings.queues) {
        const reading = cleanReading(queues?.[name] ?? (settings.queues.length === 1 ? queue : undefined));
        if (!reading) unknown = true;
        if (!reading || reading.paused) continue;
        const jobs = reading.waiting + (reading.inFlight ?? 0) + (reading.abandoned ?? 0);
        need +=
          jobs / (backlogPerWorker ?? (concurrency * finishWithin) / 3 / (jobTime ?? finishWithin / 20));
      }
      if (!unknown || state.readAt === null) state.readAt = at;
      const fallback = at - state.readAt >= settings.fallback.after ? settings.fallback.workers : 0;
      const wanted = Math.max(
        Math.ceil(need),
        unknown ? Math.max(fallback, fleet.ready + fleet.starting) : 0,
      );
      const { min, max } = settings;
      const code = unknown ? 'unknown' : need > 0 ? 'deadline' : 'idle';
      return {
        ...applyLimits({ workers: wanted }, { min, max, fleet, limits, governor: undefined, unknown }),
        wanted,
        reason: {
          code,
          text: unknown ? 'No reading.' : `The backlog needs ${wanted} workers.`,
          figures: { need },
        },
        atRisk: wanted > max,
        urgency: 0,
        estimates: {},
        governor: { state: 'off' },
      };
    },
  };
}
