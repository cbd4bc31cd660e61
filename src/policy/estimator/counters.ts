import type { Reading } from '../reading.ts';
import { restored, rounded } from '../saved.ts';
import { ArrivalHistory } from './arrivals.ts';
import type { Moment } from './timeline.ts';

/** Counters older than this, or dated in the future, are taken to be on another clock than the caller's. */
const LATEST_SECONDS = 1800;

/** What finished over some stretch of time, and the work that went into it. */
export interface Tally {
  seconds: number;
  /** Slot-seconds. */
  busy: number;
  completed: number;
  failed: number;
  /**
   * `live`: the stretch ends now. `late`: it ended a while ago, and `busy` is for that same stretch.
   * `undated`: it ended at an unknown time, so `busy` matches only on average.
   */
  timing: 'live' | 'late' | 'undated';
}

interface State {
  arrived: number | null;
  completed: number | null;
  failed: number | null;
  observedAt: number | null;
  /** Where the last late tally ended, on the policy's clock. */
  talliedTo: number | null;
}

function growth(before: number | null, now: number | undefined): number | undefined {
  return before === null || now === undefined || now < before ? undefined : now - before;
}

/** Turns counters that reset, come and go, or arrive minutes late into tallies. */
export class Counters {
  readonly #state: State;
  readonly #busy: ArrivalHistory;

  constructor(saved?: { last?: unknown; busy?: unknown }) {
    const fresh: State = { arrived: null, completed: null, failed: null, observedAt: null, talliedTo: null };
    this.#state = restored(fresh, saved?.last);
    this.#busy = new ArrivalHistory(saved?.busy);
  }

  get state(): object {
    return { last: this.#state, busy: this.#busy.state };
  }

  /** The last reading had a counter from which completions follow. */
  get present(): boolean {
    return this.#state.completed !== null || this.#state.arrived !== null;
  }

  /** New failures in a reading that does not count completions. They are no tally: they say nothing of the share that fails. */
  failuresAlone({ failed, completed, arrived, observedAt }: Reading): number | undefined {
    const alone = completed === undefined && arrived === undefined && observedAt === undefined;
    return alone ? growth(this.#state.failed, failed) : undefined;
  }

  /** `span` is the time since the last reading, absent after a gap; `growth` is that of unfinished jobs. */
  read(
    reading: Reading,
    moment: Moment,
    span?: { seconds: number; busy: number; growth: number },
  ): Tally | undefined {
    const state = this.#state;
    const { observedAt } = reading;
    const lag = observedAt === undefined ? 0 : moment.now - (observedAt + moment.offset);
    const repeated = observedAt !== undefined && observedAt === state.observedAt;
    const live = !repeated && Math.abs(lag) <= moment.interval / 2 && state.talliedTo === null;

    if (span && !live) this.#busy.add(moment.now, span.busy);
    else this.#busy.restart(moment.now);
    if (repeated && span) return undefined;

    const arrived = growth(state.arrived, reading.arrived);
    const derived = live && span && arrived !== undefined ? Math.max(0, arrived - span.growth) : undefined;
    const completed = reading.completed === undefined ? derived : growth(state.completed, reading.completed);
    const failed = growth(state.failed, reading.failed) ?? 0;
    const stretch = live ? span && { ...span, timing: 'live' as const } : this.#lateStretch(moment.now, lag);
    if (observedAt === undefined || !span) state.talliedTo = null;
    state.arrived = reading.arrived ?? null;
    state.completed = reading.completed ?? null;
    state.failed = reading.failed ?? null;
    state.observedAt = observedAt ?? null;
    if (!span || !stretch || completed === undefined) return undefined;
    return { seconds: stretch.seconds, busy: stretch.busy, timing: stretch.timing, completed, failed };
  }

  #lateStretch(now: number, lag: number): Pick<Tally, 'seconds' | 'busy' | 'timing'> | undefined {
    const dated = lag >= -1 && lag <= LATEST_SECONDS;
    const from = this.#state.talliedTo;
    const to = rounded(dated ? now - lag : now);
    this.#state.talliedTo = to;
    if (from === null || from < this.#busy.state.from || to <= from) return undefined;
    const busy = this.#busy.amountSince(from) - this.#busy.amountSince(to);
    this.#busy.forget(to, 0);
    return { seconds: to - from, busy: Math.max(0, busy), timing: dated ? 'late' : 'undated' };
  }
}
