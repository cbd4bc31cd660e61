import type { FleetSize } from './observation.ts';
import type { Reading } from './reading.ts';

/** Past this, sums lose whole jobs, and the value is surely a fault. */
const LARGEST = Number.MAX_SAFE_INTEGER;

function known(value: unknown): number | undefined {
  return typeof value === 'number' && value >= 0 && value <= LARGEST ? value : undefined;
}

/** A cap of 0 is what brokers report while nothing is active. Taken as a cap, it would never wake a worker. */
function cap(value: unknown): number | undefined {
  const limit = known(value);
  return limit !== undefined && limit >= 1 ? limit : undefined;
}

/** Makes every impossible field unknown. Without a usable `waiting`, the whole reading is. */
export function cleanReading(reading: Reading | undefined): Reading | undefined {
  const waiting = known(reading?.waiting);
  if (!reading || waiting === undefined) return undefined;
  return {
    waiting,
    oldestAge: known(reading.oldestAge),
    ageEstimated: reading.ageEstimated === true,
    inFlight: known(reading.inFlight),
    abandoned: known(reading.abandoned),
    delayed: known(reading.delayed),
    nextDueIn: known(reading.nextDueIn),
    arrived: known(reading.arrived),
    completed: known(reading.completed),
    failed: known(reading.failed),
    paused: reading.paused === true,
    maxParallel: cap(reading.maxParallel),
    maxWorkers: cap(reading.maxWorkers),
    stuck: known(reading.stuck),
    includesInFlight: reading.includesInFlight === true,
    approximate: reading.approximate === true,
    observedAt: known(reading.observedAt),
  };
}

export function cleanFleet(fleet: Partial<FleetSize> | undefined): Required<FleetSize> {
  const count = (value: unknown): number => Math.round(known(value) ?? 0);
  const draining = count(fleet?.draining);
  return {
    ready: count(fleet?.ready),
    starting: count(fleet?.starting),
    draining,
    recallable: Math.min(draining, count(fleet?.recallable)),
    adjustable: fleet?.adjustable === true,
  };
}
