import { restored } from '../saved.ts';

const GROWTH = 3;

export interface Progress {
  now: number;
  waiting: number;
  /** Ready plus starting. */
  presentSlots: number;
  concurrency: number;
  urgency: number;
  /** The same for the last job waiting, if the fleet stays as it is. */
  outlook: number;
  finishWithin: number;
  /** The time for a change of size to take effect and be seen. */
  settle: number;
  /** Job time has been measured or guessed. */
  priced: boolean;
  record: { samples: number; load: number; leastLoad: number | null };
}

interface State {
  /** When growth in steps began, and whether it is over. */
  rampAt: number | null;
  ramped: boolean;
  lateSince: number | null;
  /** A trial at half the size: its slots, when it began, and the samples that the belief had then. */
  trial: { slots: number | null; at: number; samples: number };
  tried: boolean;
}

/**
 * Strain shows only against job time at a lower load, and a fleet that starts straight into a dump has never seen one.
 * Where start-up is quick, it grows in steps. Otherwise, once the promise looks lost, it tries half the size, once.
 */
export class FirstDump {
  readonly state: State;

  constructor(saved?: unknown) {
    const trial = { slots: null, at: 0, samples: 0 };
    this.state = restored<State>(
      { rampAt: null, ramped: false, lateSince: null, trial, tried: false },
      saved,
    );
  }

  /** In slots. */
  ceiling(progress: Progress): number {
    return Math.min(this.#ramp(progress), this.#trial(progress));
  }

  #ramp({
    now,
    waiting,
    presentSlots,
    concurrency,
    finishWithin,
    settle,
    priced,
    record,
    urgency,
  }: Progress): number {
    const { state } = this;
    if (state.ramped) return Infinity;
    if (state.rampAt === null) {
      if (priced) state.ramped = true;
      if (priced || waiting < 100 * concurrency || settle > finishWithin / 4) return Infinity;
      state.rampAt = now;
      state.ramped = urgency > 0.5 && presentSlots > 0;
    }
    // Slow jobs or slow workers give no sample in time, and waiting for one would cost the promise.
    const allowed = Math.min(record.samples === 0 ? finishWithin / 5 : finishWithin / 2.5, 30);
    state.ramped ||= now - state.rampAt > allowed;
    if (state.ramped) return Infinity;
    return Math.max(presentSlots, 2 * concurrency, GROWTH * record.load);
  }

  #trial({ now, presentSlots, concurrency, outlook, settle, record }: Progress): number {
    const { state } = this;
    const { trial } = state;
    if (trial.slots !== null) {
      const learned = record.samples >= trial.samples + 2 && record.load < 1.05 * trial.slots;
      if (!learned && now - trial.at < Math.max(60, 4 * settle)) return trial.slots;
      trial.slots = null;
    }
    const oneSize = record.samples >= 3 && (record.leastLoad ?? 0) > 0.6 * record.load;
    state.lateSince = outlook >= 1.25 && oneSize ? (state.lateSince ?? now) : null;
    if (state.tried || now - (state.lateSince ?? now) < settle / 2 || presentSlots < 3 * concurrency)
      return Infinity;
    state.tried = true;
    const slots = Math.ceil(presentSlots / concurrency / 2) * concurrency;
    state.trial = { slots, at: now, samples: record.samples };
    return slots;
  }
}
