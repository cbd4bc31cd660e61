import type { Scenario } from './scenario.ts';

export interface Worker {
  busy: number;
  /** When it becomes ready, or when its drain runs out. */
  dueAt: number;
  isStopped: boolean;
  isInLine: boolean;
  behind: Worker | undefined;
}

/** A platform's workers: they take time to start, finish their jobs before they go, and are paid for throughout. */
export class Workers {
  /** Each list is oldest first. */
  readonly starting: Worker[] = [];
  readonly ready: Worker[] = [];
  readonly draining: Worker[] = [];
  paidSeconds = 0;
  starts = 0;
  reversals = 0;
  peak = 0;
  readonly #scenario: Scenario;
  #paidUntil = 0;
  #direction = 0;
  /** Workers with a free slot take turns, as competing consumers do. */
  #firstInLine: Worker | undefined;
  #lastInLine: Worker | undefined;

  constructor(scenario: Scenario, readyAtStart: number) {
    this.#scenario = scenario;
    for (let count = 0; count < readyAtStart; count++) this.#start(0);
    this.promote(0);
    this.peak = readyAtStart;
  }

  /** The number that the platform has been asked for. */
  get size(): number {
    return this.ready.length + this.starting.length;
  }

  get nextDueAt(): number {
    return Math.min(this.starting[0]?.dueAt ?? Infinity, this.draining[0]?.dueAt ?? Infinity);
  }

  get hasFreeSlot(): boolean {
    while (this.#firstInLine?.isStopped) this.#leaveLine();
    return this.#firstInLine !== undefined;
  }

  takeSlot(): Worker {
    const worker = this.#leaveLine();
    if (++worker.busy < this.#scenario.concurrency) this.#joinLine(worker);
    return worker;
  }

  freeSlot(worker: Worker, now: number): void {
    worker.busy--;
    if (!worker.isStopped) this.#joinLine(worker);
    else if (worker.busy === 0) {
      this.payUntil(now);
      this.draining.splice(this.draining.indexOf(worker), 1);
    }
  }

  promote(now: number): void {
    while ((this.starting[0]?.dueAt ?? Infinity) <= now) {
      const worker = this.starting.shift() as Worker;
      this.ready.push(worker);
      this.#joinLine(worker);
    }
  }

  scaleTo(count: number, now: number): void {
    const { startup, warmUp, drainTimeout, idleFirst } = this.#scenario;
    const change = count - this.size;
    if (change === 0) return;
    this.payUntil(now);
    if (now >= warmUp) {
      this.starts += Math.max(0, change);
      if (Math.sign(change) === -this.#direction) this.reversals++;
    }
    this.#direction = Math.sign(change);
    while (this.size < count) this.#start(now + startup);
    while (this.size > count && this.starting.length > 0) this.starting.pop();
    if (idleFirst) this.ready.sort((a, b) => b.busy - a.busy);
    for (const worker of this.ready.splice(count)) {
      worker.isStopped = true;
      worker.dueAt = now + drainTimeout;
      if (worker.busy > 0) this.draining.push(worker);
    }
    this.peak = Math.max(this.peak, this.size + this.draining.length);
  }

  payUntil(now: number): void {
    const seconds = Math.max(0, now - Math.max(this.#paidUntil, this.#scenario.warmUp));
    this.paidSeconds += seconds * (this.size + this.draining.length);
    this.#paidUntil = now;
  }

  #start(readyAt: number): void {
    this.starting.push({ busy: 0, dueAt: readyAt, isStopped: false, isInLine: false, behind: undefined });
  }

  #joinLine(worker: Worker): void {
    if (worker.isInLine) return;
    worker.isInLine = true;
    if (this.#lastInLine) this.#lastInLine.behind = worker;
    else this.#firstInLine = worker;
    this.#lastInLine = worker;
  }

  #leaveLine(): Worker {
    const worker = this.#firstInLine as Worker;
    this.#firstInLine = worker.behind;
    if (!worker.behind) this.#lastInLine = undefined;
    worker.behind = undefined;
    worker.isInLine = false;
    return worker;
  }
}
