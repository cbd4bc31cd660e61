import { restored } from '../saved.ts';
import type { Standing } from './standing.ts';

/** A smaller rise is the belief wavering between neighbouring knees, and following it would restart a worker each time. */
const LEAST_RISE = 1.2;
/** The first retest is small, since the fleet may already be well past the knee. One that pays earns a larger one. */
const RETEST_RISE = { first: 1.3, later: 1.45 };
const RETEST_SAMPLES = 5;
/** A retest has paid if throughput grew as load to this power or more. */
const PAYING_POWER = 0.7;
const RETEST_AFTER_SECONDS = { least: 30, most: 180 };

interface Holding extends Standing {
  /** The ceiling that the belief suggests, in slots. */
  suggested: number;
  /** The smallest change in slots. */
  grain: number;
  failing: boolean;
}

interface State {
  slots: number | null;
  /** Since when it has held a backlog at about this size. */
  since: number;
  /** Retests in a row that did not move the knee. */
  fruitless: number;
  /** Retests in a row that paid. */
  paid: number;
  /** A retest: its size, when it began, the belief's samples when that size was reached, and the load and throughput before. */
  retest: { slots: number | null; at: number; samples: number; load: number; pace: number };
}

/**
 * Keeps the ceiling at the knee steady, and now and then tries a larger size. Rounded to whole workers, a fleet may
 * never run past the knee, and then nothing else would show that the knee has moved or was misjudged.
 */
export class KneeHold {
  readonly state: State;

  constructor(saved?: unknown) {
    this.state = restored<State>(
      {
        slots: null,
        since: 0,
        fruitless: 0,
        paid: 0,
        retest: { slots: null, at: 0, samples: 0, load: 0, pace: 0 },
      },
      saved,
    );
  }

  /** Two retests in a row have paid, so the belief about the knee is wrong. */
  get refuted(): boolean {
    return this.state.paid >= 2;
  }

  /** In slots. */
  ceiling(holding: Holding): number {
    const { state } = this;
    const { now, suggested, presentSlots, waiting, grain, settle, failing } = holding;
    if (suggested === Infinity) {
      Object.assign(state, { slots: null, fruitless: 0, paid: 0 });
      state.retest.slots = null;
      return suggested;
    }
    const retest = this.#retest(holding);
    if (retest !== null) return Math.max(retest, suggested);

    const held = state.slots ?? Infinity;
    const rose = suggested > LEAST_RISE * held;
    if (rose) state.fruitless = 0;
    state.slots = rose ? suggested : Math.min(held, suggested);
    const binds = waiting > 0 && Math.abs(presentSlots - state.slots) <= Math.max(grain, 0.15 * state.slots);
    if (held === Infinity || rose || failing || !binds) state.since = now;

    const { least, most } = RETEST_AFTER_SECONDS;
    const wait = Math.min(most, Math.max(least, 3 * settle) * 2 ** state.fruitless);
    if (now - state.since < wait) return state.slots;
    return this.#begin(holding);
  }

  #begin({ now, presentSlots, grain, record: { samples, load, pace } }: Holding): number {
    const slots = Math.max(
      presentSlots + grain,
      presentSlots * RETEST_RISE[this.state.paid > 0 ? 'later' : 'first'],
    );
    this.state.retest = { slots, at: now, samples, load, pace };
    return slots;
  }

  #retest(holding: Holding): number | null {
    const { state } = this;
    const { retest } = state;
    const { now, running, grain, settle, failing, record } = holding;
    if (retest.slots === null) return null;
    if (running < retest.slots - grain / 2) retest.samples = record.samples;
    const measured = record.samples >= retest.samples + RETEST_SAMPLES;
    if (!failing && !measured && now - retest.at < Math.max(30, 3 * settle)) return retest.slots;
    // The belief can explain a gain away as lighter jobs. What was measured outranks it, so the climb goes on.
    const grew = record.load / retest.load;
    const paid = !failing && measured && grew > 1.2 && record.pace > retest.pace * grew ** PAYING_POWER;
    state.paid = paid ? state.paid + 1 : 0;
    if (paid) return this.#begin(holding);
    retest.slots = null;
    state.since = now;
    state.fruitless++;
    return null;
  }
}
