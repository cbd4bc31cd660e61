import type { TargetAbilities } from '../contracts/target.ts';
import { formatDuration } from '../time/format-duration.ts';
import type { FleetFacts } from './warnings.ts';

export interface DrainGuarantee {
  /** `reported` once the journal shows that the workers report, where the platform lets us choose who goes. */
  guarantee: 'stop-signal' | 'reported';
  victimChoice: TargetAbilities['victimChoice'];
  graceSeconds?: number;
  text: string;
}

const WHO_GOES: Record<TargetAbilities['victimChoice'], string> = {
  exact: 'Idle workers go first, and each is emptied before it is stopped',
  preference: 'Workers are emptied first and marked to go, though the platform may pick another',
  ordinal: 'The highest-numbered workers are emptied before they are stopped',
  none: 'Workers are emptied first, and the others are shielded from scale-in',
};

/** What happens to running jobs when the fleet shrinks. */
export function drainGuarantee({ fleet, target, history }: FleetFacts): DrainGuarantee {
  const victimChoice = target.observation?.victimChoice ?? fleet.target.abilities.victimChoice;
  const graceSeconds = target.inspection?.graceSeconds;
  const canChoose = target.canProtect || victimChoice !== 'none';
  if (history.workersReport && canChoose) {
    const text = `workers report. ${WHO_GOES[victimChoice]}. A drain may take ${formatDuration(fleet.target.drainTimeoutSeconds)}.`;
    return { guarantee: 'reported', victimChoice, graceSeconds, text };
  }
  const grace =
    graceSeconds === undefined ? 'whatever grace its platform gives' : formatDuration(graceSeconds);
  const why = canChoose ? 'no worker has been seen to report' : 'the platform picks who goes';
  const text = `stop signal only, since ${why}. A worker has ${grace} to finish its jobs, and its own code must wait for them.`;
  return { guarantee: 'stop-signal', victimChoice, graceSeconds, text };
}
