import { ArrivalHistory } from '../estimator/arrivals.ts';
import { isRecord, restored } from '../saved.ts';
import type { QueueSettings, Settings } from '../settings.ts';
import type { Horizon } from './deadlines.ts';
import { RecentPeak } from './recent-peak.ts';
import { ShadowFleet, type ShadowStep } from './shadow-fleet.ts';

/** Shadows see more work than came, because real jobs are lumpier than a fluid and tomorrow is not today. */
const INFLATION = 1.1;
/** The share of the allowed lateness that a rule may have spent and still be followed. */
const SAFE_SHARE = 0.3;
const MEMORY_SECONDS = 86_400;
const FADE_EVERY_SECONDS = 3600;
/** No rule that follows load can be ready for the first work ever seen, so for this many start-ups none is blamed. */
const WARM_UP_LEADS = 4;
const WARM_UP_RULE: Rule = { floor: 0, hold: 3, margin: 1.15 };
/** A rule that fits a few start-up times of history may only have been lucky. It gets a margin of this over their number. */
const YOUTH_MARGIN = 6;

const HOLD_SECONDS = [0, 30, 120, 600, 3600];
/** Each is an index into `HOLD_SECONDS` and a margin on the peak load in that window. */
const HABITS: readonly (readonly [number, number])[] = [
  [0, 0],
  [0, 1],
  [0, 1.15],
  [0, 1.4],
  [0, 2],
  [1, 1],
  [1, 1.15],
  [1, 1.4],
  [1, 2],
  [2, 1],
  [2, 1.15],
  [2, 1.4],
  [2, 2],
  [3, 1],
  [3, 1.15],
  [3, 1.4],
  [3, 2],
  [4, 1],
  [4, 1.15],
  [4, 1.4],
  [4, 2],
];

/** Keep at least `floor` workers, and at least `margin` times the peak load of a recent window. */
interface Rule {
  floor: number;
  hold: number;
  margin: number;
}

export interface Standing {
  workers: number;
  /** Arriving work, in busy workers. */
  load: number;
}

export interface Traffic {
  now: number;
  seconds: number;
  /** Worker-seconds of work that arrived in those seconds. */
  arrived: number;
  horizon: Horizon;
  startup: number;
  present: number;
  /** The queue has been idle for long, and a new worker could serve the next job in time. */
  asleep: boolean;
}

interface State {
  /** The promise and concurrency that the shadows were scored under. */
  finishWithin: number;
  concurrency: number;
  chosen: number;
  total: number;
  /** Seconds in which work was arriving. Idle time says nothing about the size of bursts. */
  watched: number;
  /** Seconds since the first work arrived. */
  age: number;
  sinceFade: number;
  /** Gathered since the shadows last moved. */
  seconds: number;
  arrived: number;
  notYetDue: number;
  load: number;
  workers: number;
  setAt: number;
}

function rulesUpTo(max: number): Rule[] {
  const rules: Rule[] = [];
  for (let floor = 0; floor <= max; floor = Math.max(floor + 1, Math.round(floor * 1.25))) {
    for (const [hold, margin] of HABITS) rules.push({ floor, hold, margin });
  }
  return rules;
}

/** Learns how much capacity to keep ahead of demand, by trying many rules on the real arrivals. */
export class StandingCapacity {
  readonly #settings: Settings;
  readonly #state: State;
  readonly #rules: Rule[];
  readonly #history: ArrivalHistory;
  readonly #peaks: RecentPeak[];
  #shadows: ShadowFleet[] = [];

  constructor(settings: Settings, { finishWithin, concurrency }: QueueSettings, saved?: unknown) {
    const zeros = {
      chosen: 0,
      total: 0,
      watched: 0,
      age: 0,
      sinceFade: 0,
      seconds: 0,
      arrived: 0,
      notYetDue: 0,
      load: 0,
      workers: 0,
    };
    const fresh: State = { finishWithin, concurrency, setAt: 0, ...zeros };
    const found = isRecord(saved) ? restored(fresh, saved.last) : fresh;
    const holds = found !== fresh && found.finishWithin === finishWithin && found.concurrency === concurrency;
    const { history, peaks, shadows } = holds && isRecord(saved) ? saved : ({} as Record<string, unknown>);
    this.#settings = settings;
    this.#state = holds ? found : fresh;
    this.#rules = rulesUpTo(settings.max);
    this.#history = new ArrivalHistory(history);
    this.#peaks = HOLD_SECONDS.map(
      (seconds, hold) => new RecentPeak(seconds, Array.isArray(peaks) && peaks[hold]),
    );
    if (Array.isArray(shadows) && shadows.length >= HABITS.length) this.#restoreShadows(shadows);
  }

  get state(): object {
    return {
      last: this.#state,
      history: this.#history.state,
      peaks: this.#peaks.map((peak) => peak.state),
      shadows: this.#shadows.map((shadow) => shadow.toRow()),
    };
  }

  get current(): Standing {
    return this.#state;
  }

  observe(traffic: Traffic): void {
    const state = this.#state;
    const { now, horizon } = traffic;
    state.seconds += traffic.seconds;
    state.arrived += traffic.arrived * INFLATION;
    // Finer steps than this would cost time and change nothing.
    if (state.seconds < Math.max(0.9, Math.min(horizon.aim, Math.max(horizon.lead, horizon.aim / 4)) / 8))
      return;
    if (this.#shadows.length === 0) {
      this.#shadows = this.#rules.map(() => new ShadowFleet([0, 0, traffic.present]));
      this.#history.restart(now - state.seconds);
    }

    const step = this.#nextStep(traffic);
    if (step.notYetDue > 0) state.watched += step.seconds;
    if (state.total > 0) state.age += step.seconds;
    const warming = horizon.exposed && state.age < WARM_UP_LEADS * horizon.lead;
    if (warming) step.fellDue = 0;
    const window = Math.max(step.seconds, Math.min(horizon.aim, horizon.lead + step.seconds));
    const watched = Math.max(step.seconds, Math.min(window, now - this.#history.state.from));
    state.load = this.#history.amountSince(now - window) / watched / INFLATION;
    const levels = this.#peaks.map((peak) => peak.add(now, state.load));
    const standing = (rule: Rule | undefined, scale: number): number =>
      !rule || traffic.asleep
        ? 0
        : Math.max(rule.floor, (levels[rule.hold] ?? 0) * (rule.margin || +horizon.exposed) * scale);
    const least = this.#settings.queues.length === 1 ? this.#settings.min : 0;
    for (let index = 0; index < this.#shadows.length; index++) {
      this.#shadows[index]?.advance(step, Math.max(least, standing(this.#rules[index], INFLATION)));
    }
    this.#fade(step.seconds);
    state.chosen = this.#cheapestSafe();
    const youth = horizon.exposed ? Math.min(0.4, (YOUTH_MARGIN * horizon.lead) / (state.watched + 1)) : 0;
    const rule = warming ? WARM_UP_RULE : this.#rules[state.chosen];
    this.#follow(standing(rule, 1) * (youth < 0.05 ? 1 : 1 + youth), traffic);
  }

  /** A small dip is ridden out for a while: a worker released and soon asked for again costs a start-up. */
  #follow(workers: number, { now, horizon }: Traffic): void {
    const state = this.#state;
    const dip = workers < state.workers && workers > 0.88 * state.workers;
    if (dip && horizon.exposed && now - state.setAt < 3 * horizon.lead) return;
    state.workers = workers;
    state.setAt = now;
  }

  #nextStep({ now, horizon, startup }: Traffic): ShadowStep {
    const state = this.#state;
    const { seconds, arrived } = state;
    this.#history.add(now, arrived);
    this.#history.forget(now - horizon.limit - seconds, 0);
    const notYetDue = this.#history.amountSince(now - horizon.limit);
    const fellDue = Math.max(0, state.notYetDue + arrived - notYetDue);
    Object.assign(state, { seconds: 0, arrived: 0, notYetDue, total: state.total + arrived });
    const slices = this.#history.slices(now, Infinity);
    return { now, seconds, arrived, notYetDue, fellDue, slices, horizon, startup, max: this.#settings.max };
  }

  /** Lateness that even the best rule had, such as from a dump too big for `max`, is held against none. */
  #cheapestSafe(): number {
    const shadows = this.#shadows;
    let unavoidable = Infinity;
    for (const { late } of shadows) unavoidable = Math.min(unavoidable, late);
    const allowed = unavoidable + this.#state.total * (1 - this.#settings.attainment) * SAFE_SHARE;
    let chosen = 0;
    let cheapest = Infinity;
    shadows.forEach(({ late, cost }, index) => {
      if (late > allowed || cost >= cheapest) return;
      chosen = index;
      cheapest = cost;
    });
    return chosen;
  }

  #fade(seconds: number): void {
    const state = this.#state;
    state.sinceFade += seconds;
    if (state.sinceFade < FADE_EVERY_SECONDS) return;
    const keep = Math.exp(-state.sinceFade / MEMORY_SECONDS);
    for (const shadow of this.#shadows) shadow.fade(keep);
    state.total *= keep;
    state.sinceFade = 0;
  }

  /** Under a higher `max`, each new floor starts from the record of the highest old one. */
  #restoreShadows(rows: unknown[]): void {
    const highest = rows.length - HABITS.length;
    this.#shadows = this.#rules.map(
      (_, index) =>
        new ShadowFleet(restored<number[]>([], rows[index] ?? rows[highest + (index % HABITS.length)])),
    );
  }
}
