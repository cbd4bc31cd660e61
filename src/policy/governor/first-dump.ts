import { restored } from '../saved.ts';
import type { Standing } from './standing.ts';

const GROWTH = 3;

interface Pricing {
  /** Job time has been measured or guessed. */
  priced: boolean;
  /** How long the backlog would then take at `max`, on a healthy dependency. */
  leastSeconds: number;
}

interface State {
  /** When growth in steps began, and whether it is over. */
  rampAt: number | null;
  ramped: boolean;
}

/**
 * Strain shows only against job time at a lower load, and a fleet that starts straight into a dump has never seen one.
 * Where start-up is quick it grows in steps, for as long as the promise has time to spare.
 */
export class FirstDump {
  readonly state: State;

  constructor(saved?: unknown) {
    this.state = restored<State>({ rampAt: null, ramped: false }, saved);
  }

  /** In slots. */
  ceiling(standing: Standing, { priced, leastSeconds }: Pricing): number {
    const { state } = this;
    const { now, waiting, presentSlots, concurrency, finishWithin, settle, record, urgency } = standing;
    if (state.ramped) return Infinity;
    if (state.rampAt === null) {
      if (priced) state.ramped = true;
      if (priced || waiting < 100 * concurrency || settle > finishWithin / 4) return Infinity;
      state.rampAt = now;
      state.ramped = urgency > 0.5 && presentSlots > 0;
    }
    // Slow jobs or slow workers give no sample in time, and waiting for one would cost the promise.
    const allowed = Math.min(record.samples === 0 ? finishWithin / 5 : finishWithin / 2.5, 30);
    const spare = finishWithin - leastSeconds - 2 * settle;
    state.ramped ||= now - state.rampAt > Math.min(allowed, spare);
    if (state.ramped) return Infinity;
    return Math.max(presentSlots, 2 * concurrency, GROWTH * record.load);
  }
}
