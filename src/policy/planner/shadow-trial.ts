import { restored } from '../saved.ts';
import { floorOf, HABITS, workersByRule } from './rules.ts';
import { ShadowFleet, type ShadowStep } from './shadow-fleet.ts';

/** Changing rules starts workers, so the one being followed gets this discount. */
const LOYALTY = 0.98;
/** A rule is also charged for what it asks now, as if that lasted this long. */
const AHEAD_SECONDS = 300;
/** The surcharge on a rule that has spent all of the lateness allowed. */
const LATENESS_SURCHARGE = 0.05;

/** One shadow fleet for each rule. It grows only as far as the floors that the work could use. */
export class ShadowTrial {
  #shadows: ShadowFleet[];

  constructor(saved?: unknown) {
    const rows = Array.isArray(saved) && saved.length % HABITS.length === 0 ? saved : [];
    this.#shadows = rows.map((row) => new ShadowFleet(restored<number[]>([], row)));
  }

  get state(): number[][] {
    return this.#shadows.map((shadow) => shadow.toRow());
  }

  get running(): boolean {
    return this.#shadows.length > 0;
  }

  /** The lateness of the rule that keeps nothing standing. */
  get blameWithNone(): number {
    return this.#shadows[0]?.blame ?? 0;
  }

  end(): void {
    this.#shadows = [];
  }

  /** Adds floors until one holds `workers`. Each starts from the record of the one below, which was always enough. */
  reach(workers: number, present: number): void {
    const shadows = this.#shadows;
    if (!this.running) shadows.push(...HABITS.map(() => new ShadowFleet([0, 0, 0, present])));
    for (let top = floorOf(shadows.length - 1); top < workers; top = floorOf(shadows.length - 1)) {
      const floor = floorOf(shadows.length);
      if (floor <= top) return;
      for (const below of shadows.slice(-HABITS.length)) {
        const cost = Math.round((below.cost * floor) / Math.max(1, top));
        shadows.push(
          new ShadowFleet([cost, below.late, below.worst, Math.max(floor, below.ready), below.backlog]),
        );
      }
    }
  }

  /** `levels` is absent while no rule may keep anything. Every shadow keeps `least`. */
  advance(step: ShadowStep, levels: readonly number[] | undefined, least: number): void {
    const shadows = this.#shadows;
    for (let rule = 0; rule < shadows.length; rule++)
      shadows[rule]?.advance(step, levels ? Math.max(least, workersByRule(rule, levels)) : least);
  }

  fade(keep: number): void {
    for (const shadow of this.#shadows) shadow.fade(keep);
  }

  /** Lateness that even the best rule had, such as from a dump too big for `max`, is held against none. */
  cheapestWithin(allowedLate: number, followed: number, levels: readonly number[]): number {
    const shadows = this.#shadows;
    let unavoidable = Infinity;
    for (const { blame } of shadows) unavoidable = Math.min(unavoidable, blame);
    let [chosen, cheapest] = [0, Infinity];
    shadows.forEach(({ blame, cost }, rule) => {
      const spent = (blame - unavoidable) / (allowedLate + 1e-9);
      if (spent > 1) return;
      // Of two rules that cost about the same, the one that was late less often is the better bet.
      const price =
        (cost + workersByRule(rule, levels) * AHEAD_SECONDS) *
        (1 + LATENESS_SURCHARGE * spent) *
        (rule === followed ? LOYALTY : 1);
      if (price >= cheapest) return;
      chosen = rule;
      cheapest = price;
    });
    return chosen;
  }
}
