import { join } from 'node:path';
import type { TargetContext } from '../../contracts/target.ts';
import type { FleetSpec } from '../spec.ts';

type TargetTerms = Pick<
  TargetContext,
  'fleet' | 'stateDir' | 'startupSeconds' | 'drainTimeoutSeconds' | 'sizeRange'
>;

/** What a target is told of its fleet. */
export function targetTerms(
  { name, policy, target, schedules = [] }: FleetSpec,
  stateDir: string,
): TargetTerms {
  return {
    fleet: name,
    stateDir: join(stateDir, 'fleets', name),
    startupSeconds: policy.startup,
    drainTimeoutSeconds: target.drainTimeoutSeconds,
    sizeRange: { min: policy.min ?? 0, max: Math.max(policy.max, ...schedules.map(({ max = 0 }) => max)) },
  };
}
