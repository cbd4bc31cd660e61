import type { DependencySpec, FleetSpec, Usage } from '../spec.ts';

/** A dependency has up to two resources: its connections and its rate. */
export const connectionsOf = (dependency: string): string => `${dependency} connections`;
export const rateOf = (dependency: string): string => `${dependency} rate`;

function connectionsPerWorker(
  { perWorker = 0, perJob = 0 }: Usage,
  spec: DependencySpec,
  slots: number,
): number {
  if (spec.limit === undefined) return 0;
  return perWorker + (spec.ratePerSecond === undefined ? perJob * slots : 0);
}

function callsPerWorker(usage: Usage, spec: DependencySpec, jobsPerSecond: number | undefined): number {
  if (spec.ratePerSecond === undefined) return 0;
  const steady = spec.limit === undefined ? (usage.perWorker ?? 0) : 0;
  // Until a job has been timed, one worker is taken to need the whole rate. No worker is ever too dear to run.
  const forJobs = usage.perJob ? usage.perJob * (jobsPerSecond ?? Infinity) : 0;
  return Math.min(spec.ratePerSecond, steady + forJobs);
}

/** The most jobs that one worker runs at once. A queue with a concurrency of its own has slots of its own. */
export function countSlots(perQueue: ReadonlyArray<number | undefined>, shared = 1): number {
  const sharesSlots = perQueue.length === 0 || perQueue.includes(undefined);
  return perQueue.reduce((sum: number, slots) => sum + (slots ?? 0), sharesSlots ? shared : 0);
}

export function slotsPerWorker({ policy }: FleetSpec): number {
  const perQueue = Object.values(policy.queues ?? {}).map(({ concurrency }) => concurrency);
  return countSlots(perQueue, policy.concurrency);
}

/** What one busy worker takes of each resource. `jobsPerSecond` is that worker's pace, if it is known. */
export function workerCosts(
  fleet: FleetSpec,
  dependencies: Readonly<Record<string, DependencySpec>>,
  jobsPerSecond: number | undefined,
): Map<string, number> {
  const slots = slotsPerWorker(fleet);
  const costs = new Map<string, number>();
  for (const [name, usage] of Object.entries(fleet.uses)) {
    const spec = dependencies[name] ?? {};
    const connections = connectionsPerWorker(usage, spec, slots);
    const calls = callsPerWorker(usage, spec, jobsPerSecond);
    if (connections > 0) costs.set(connectionsOf(name), connections);
    if (calls > 0) costs.set(rateOf(name), calls);
  }
  return costs;
}
