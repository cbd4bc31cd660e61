import type { Slices } from '../estimator/arrivals.ts';
import {
  type Horizon,
  wholeWorkers,
  workersForDeadlines,
  workersForSurge,
  workersToKeep,
} from './deadlines.ts';

const WORST_SPELL_WEIGHT = 0.15;
/** A start costs more than its time, in pulls, connections and cold caches: this share of a start-up more. */
const CHURN = 0.25;
const MOST_BATCHES = 6;

/** One step of the real arrivals, the same for every shadow. Work is in worker-seconds. */
export interface ShadowStep {
  now: number;
  seconds: number;
  /** `seconds`, and any quiet ones before them that were skipped. */
  paid: number;
  /** The work that a worker does in a second. */
  speed: number;
  arrived: number;
  /** The load expected until a new worker is ready. */
  expected: number;
  /** Work that arrived recently enough to be on time still. */
  notYetDue: number;
  /** Work whose deadline passed during this step. */
  fellDue: number;
  slices: Slices;
  horizon: Horizon;
  startup: number;
  max: number;
}

const hundredths = (value: number): number => Math.round(value * 100) / 100;

/** A fluid copy of the fleet, which shows what one rule for standing capacity would have cost and missed. */
export class ShadowFleet {
  /** Worker-seconds paid, and worker-seconds of work started late. */
  cost = 0;
  late = 0;
  /** The part of `late` from the present spell of lateness, and from the worst one. */
  spell = 0;
  worst = 0;
  ready = 0;
  backlog = 0;
  pending: number[];

  constructor(row: readonly number[]) {
    this.cost = row[0] ?? 0;
    this.late = row[1] ?? 0;
    this.worst = row[2] ?? 0;
    this.ready = row[3] ?? 0;
    this.backlog = row[4] ?? 0;
    this.spell = row[5] ?? 0;
    this.pending = row.slice(6);
  }

  /** The lateness to expect again. What happened only once may never recur, so the worst spell counts for little. */
  get blame(): number {
    return this.late - this.worst * (1 - WORST_SPELL_WEIGHT);
  }

  toRow(): number[] {
    return [this.cost, this.late, this.worst, this.ready, this.backlog, this.spell, ...this.pending];
  }

  fade(keep: number): void {
    this.cost = hundredths(this.cost * keep);
    this.late = Math.floor(this.late * keep * 100) / 100;
    this.worst = Math.floor(this.worst * keep * 100) / 100;
    this.spell = Math.min(this.spell, this.worst);
  }

  advance(step: ShadowStep, standing: number): void {
    const { pending } = this;
    while (pending.length > 0 && (pending[0] ?? 0) <= step.now) {
      pending.shift();
      this.ready += pending.shift() ?? 0;
    }
    let present = this.ready;
    for (let batch = 1; batch < pending.length; batch += 2) present += pending[batch] ?? 0;

    this.backlog = hundredths(
      Math.max(0, this.backlog + step.arrived - this.ready * step.seconds * step.speed),
    );
    this.cost = hundredths(this.cost + present * step.paid);
    if (this.backlog > step.notYetDue) {
      const late = Math.min(step.fellDue, this.backlog - step.notYetDue);
      this.late = hundredths(this.late + late);
      this.spell = hundredths(this.spell + late);
      this.worst = Math.max(this.worst, this.spell);
    } else if (this.backlog === 0) this.spell = 0;

    const need =
      this.backlog === 0
        ? 0
        : Math.max(
            workersForDeadlines(this.backlog, step.slices, this, step.horizon, step.now),
            workersForSurge(this.backlog, step.expected, this, step.horizon, step.now),
          );
    const keep = workersToKeep(present, this.ready, this.backlog, step.seconds);
    this.#resize(Math.min(step.max, Math.max(wholeWorkers(Math.max(need, standing)), keep)) - present, step);
  }

  #resize(change: number, step: ShadowStep): void {
    const { pending } = this;
    if (change > 0) {
      this.cost = hundredths(this.cost + change * step.startup * CHURN);
      if (pending.length < 2 * MOST_BATCHES) pending.push(hundredths(step.now + step.startup), change);
      else pending.push((pending.pop() ?? 0) + change);
      return;
    }
    let excess = -change;
    while (excess > 0 && pending.length > 0) {
      const count = pending.pop() ?? 0;
      if (count > excess) pending.push(count - excess);
      else pending.pop();
      excess -= count;
    }
    if (excess > 0) this.ready -= excess;
  }
}
