import { ArrivalHistory, type Slices } from '../estimator/arrivals.ts';
import { restored, rounded } from '../saved.ts';
import type { Horizon } from './deadlines.ts';
import { RecentPeak } from './recent-peak.ts';

const HOLD_SECONDS = [120, 600, 3600];
/** `need` looks back over this many start-ups. */
const NEED_LEADS = 3;
/** Growth in one start-up time that is extrapolated, for how many of them, and only where load tends to last. */
const RISE = { least: 1.7, most: 3.5, heldLeads: 1.5, leastPersistence: 0.42 };
const PERSISTENCE_MEMORY_SECONDS = 7200;

/** What recent arrivals say about demand. Work is in worker-seconds, and rates are in busy workers. */
export interface Signals {
  load: number;
  /** The lower of `load` and the load just before it, so one dump does not count as a rate. */
  sustained: number;
  /** The smallest fixed fleet that would have started all recent work in time. */
  need: number;
  /** The load to expect until a new worker is ready: the latest, as far as such load has lasted before. */
  expected: number;
  /** Where load has grown over two start-ups running, what it will be if it does so again. */
  rising: number;
  /** What a rule may follow: `load`, `need`, and the peak of `need` over ever longer windows. */
  levels: number[];
  /** Work that arrived recently enough to be on time still. */
  notYetDue: number;
  slices: Slices;
}

interface State {
  /** Fading sums: the square of the load one start-up ago, and its product with as much of it as remains. */
  earlier: number;
  lasted: number;
  rising: number;
  roseAt: number;
}

/** Turns a queue's arriving work into the few measures that rules and forecasts are built on. */
export class DemandSignals {
  readonly #state: State;
  readonly #history: ArrivalHistory;
  readonly #peaks: RecentPeak[];

  constructor({ last, history, peaks }: Record<string, unknown> = {}) {
    this.#state = restored<State>({ earlier: 0, lasted: 0, rising: 0, roseAt: 0 }, last);
    this.#history = new ArrivalHistory(history);
    this.#peaks = HOLD_SECONDS.map(
      (seconds, hold) => new RecentPeak(seconds, Array.isArray(peaks) && peaks[hold]),
    );
  }

  get state(): object {
    return { last: this.#state, history: this.#history.state, peaks: this.#peaks.map(({ state }) => state) };
  }

  observe(now: number, seconds: number, arrived: number, horizon: Horizon): Signals {
    const history = this.#history;
    const { aim, lead, limit } = horizon;
    if (history.state.ends.length === 0) history.restart(now - seconds);
    history.add(now, arrived);
    const window = Math.max(seconds, Math.min(aim, lead + seconds));
    const reach = Math.max(NEED_LEADS * lead, limit, 2 * window) + seconds;
    history.forget(now - reach, 0);

    const watched = Math.max(seconds, Math.min(window, now - history.state.from));
    const recent = history.amountSince(now - window);
    const load = recent / watched;
    const before =
      now - history.state.from < 2 * window
        ? load
        : (history.amountSince(now - 2 * window) - recent) / window;
    const need = history.steadyRateFor(now, limit, reach);
    const latest = Math.max(load, Math.min(arrived / seconds, 2 * load));
    const loadAt = (time: number): number =>
      (history.amountSince(time - window) - history.amountSince(time)) / window;
    const earlier = loadAt(now - lead);
    const persistence = this.#persistence(seconds, load, earlier);
    const growth =
      earlier > 0 ? Math.min(RISE.most, load / earlier, earlier / (loadAt(now - 2 * lead) + 1e-9)) : 0;
    const rising = growth > RISE.least && persistence > RISE.leastPersistence ? load * growth : 0;
    if (rising >= this.#state.rising || now - this.#state.roseAt > RISE.heldLeads * lead) {
      this.#state.rising = rounded(rising);
      this.#state.roseAt = now;
    }
    return {
      rising: this.#state.rising,
      load,
      sustained: Math.max(0, Math.min(load, before)),
      need,
      expected: latest * persistence,
      levels: [load, need, ...this.#peaks.map((peak) => peak.add(now, need))],
      notYetDue: history.amountSince(now - limit),
      slices: history.slices(now, history.amountSince(now - limit - seconds)),
    };
  }

  /** Near 1 where load holds for a start-up time, and near 0 where bursts are over before help could come. */
  #persistence(seconds: number, load: number, then: number): number {
    const state = this.#state;
    if (then > 0) {
      const keep = Math.exp(-seconds / PERSISTENCE_MEMORY_SECONDS);
      state.earlier = rounded(state.earlier * keep + then * then);
      state.lasted = rounded(state.lasted * keep + then * Math.min(then, load));
    }
    return state.earlier > 0 ? state.lasted / state.earlier : 0.5;
  }
}
