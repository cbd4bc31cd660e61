import type { Horizon } from '../planner/deadlines.ts';
import { isRecord, restored } from '../saved.ts';
import { type Burst, BurstDetector, type DemandStep } from './bursts.ts';
import { Cycle } from './cycle.ts';
import type { Forecast } from './forecast.ts';

const MOST_CYCLES = 6;
const MOST_STRAYS = 32;
/** Three weekly bursts must fit. */
const STRAY_SECONDS = 22 * 86_400;
/** The next burst may be larger than any so far, the more so the more that they have varied. */
const MARGIN = { least: 1.15, perSpread: 1.5, most: 1.6 };

const flat = (bursts: readonly Burst[]): number[] => bursts.flatMap(({ from, to, need }) => [from, to, need]);

function burstsIn(row: readonly number[]): Burst[] {
  return Array.from({ length: Math.floor(row.length / 3) }, (_, index) => {
    const [from = 0, to = 0, need = 0] = row.slice(3 * index);
    return { from, to, need };
  });
}

/** Learns which bursts recur, from every few minutes to every week, and asks for workers just ahead of them. */
export class Recurrence {
  readonly #detector: BurstDetector;
  /** Bursts that belong to no cycle yet, oldest first. */
  #strays: Burst[];
  #cycles: Cycle[];

  constructor(saved?: unknown) {
    const { detector, strays, cycles } = isRecord(saved) ? saved : ({} as Record<string, unknown>);
    this.#detector = new BurstDetector(detector);
    this.#strays = burstsIn(restored<number[]>([], strays));
    this.#cycles = (Array.isArray(cycles) ? cycles : []).flatMap((row) => {
      const [period = 0, ...rest] = restored<number[]>([], row);
      return period > 0 && rest.length >= 6 ? [new Cycle(burstsIn(rest), period, period)] : [];
    });
  }

  get state(): object {
    return {
      detector: this.#detector.state,
      strays: flat(this.#strays),
      cycles: this.#cycles.map(({ period, bursts }) => [period, ...flat(bursts)]),
    };
  }

  /** Returns whether a new cycle was found. */
  observe(step: DemandStep): boolean {
    const burst = this.#detector.observe(step);
    if (!burst) return false;
    this.#cycles = this.#cycles.filter((cycle) => !cycle.forgotten(step.now));
    for (const [index, cycle] of this.#cycles.entries()) {
      const grown = cycle.with(burst);
      if (!grown) continue;
      this.#cycles[index] = grown;
      return false;
    }
    const strays = [...this.#strays.filter(({ from }) => step.now - from < STRAY_SECONDS), burst];
    const found = Cycle.among(strays, step.seconds);
    if (found) this.#cycles = [...this.#cycles, found].sort((a, b) => b.most - a.most).slice(0, MOST_CYCLES);
    // Small and old ones go first, so that a large daily burst outlasts a day of small ones.
    const worth = ({ from, need }: Burst): number => need / Math.sqrt(step.now - from + 3600);
    const weakest =
      strays.length > MOST_STRAYS ? strays.reduce((a, b) => (worth(b) < worth(a) ? b : a)) : undefined;
    this.#strays = strays.filter((stray) => stray !== weakest && !found?.bursts.includes(stray));
    return found !== undefined && this.#cycles.includes(found);
  }

  forecast(now: number, { lead, exposed, aim }: Horizon, interval: number): Forecast | undefined {
    let best: Forecast | undefined;
    for (const cycle of this.#cycles) {
      const next = cycle.next(now);
      if (!next) continue;
      const { opensIn, startedIn, closesIn } = next;
      // A burst is seen to end one averaging window late, and workers with a backlog stay anyway.
      if (exposed && closesIn < Math.min(aim, lead)) continue;
      // With time to react, only workers that are sure of work pay: the least that it needs, once it is sure to be there.
      const wanted = exposed
        ? opensIn <= lead + interval - Math.min(aim, lead) / 3
        : startedIn <= lead * 0.5 && startedIn > -aim / 4;
      const workers = exposed
        ? cycle.most * Math.min(MARGIN.most, MARGIN.least + MARGIN.perSpread * cycle.spread)
        : cycle.least;
      if (wanted && workers > (best?.workers ?? 0))
        best = { workers, dueIn: Math.max(0, opensIn), period: cycle.period };
    }
    return best;
  }
}
