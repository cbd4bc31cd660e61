import type { Emit } from './events.ts';

// A first attempt that fails adds 1 and any success takes 5, so suspicion grows only above 5 failures in 6.
const SUSPICION_TO_OPEN = 5;
const SUSPICION_MAX = 10;
const SUCCESS_WORTH = 5;
// On a quiet queue, five jobs may not come before the first has used up its attempts.
const QUIET_SUSPICION_TO_OPEN = 2;
const QUIET_STREAK_MS = 4000;

const PAUSE_MIN_MS = 50;
const PAUSE_MAX_MS = 2000;
// A probe that is merely a long job must not hold the worker to one slot.
const PROBE_PATIENCE_MS = 5000;

const OUTAGE_MS = 15 * 60_000;
const STREAK_FORGOTTEN_MS = 20 * 60_000;

/**
 * Tells a failing dependency from poison, and protects the queue's attempts from it.
 *
 * Only first attempts are evidence: a retry that fails again is what poison looks like. While open, it lets
 * one job start at a time. Probes begin quickly, to get through a run of poison, and that is affordable
 * because the retries of failed probes are spread over the length of a long outage.
 */
export class Breaker {
  readonly #emit: Emit;
  #open = false;
  #suspicion = 0;
  #streakStartMs = 0;
  #lastFailureMs = 0;
  #nextProbeAtMs = 0;

  constructor(emit: Emit) {
    this.#emit = emit;
  }

  get open(): boolean {
    return this.#open;
  }

  /** While open: when the next job may be fetched. */
  get nextProbeAtMs(): number {
    return this.#nextProbeAtMs;
  }

  probeTaken(nowMs: number): void {
    this.#nextProbeAtMs = nowMs + PROBE_PATIENCE_MS;
  }

  succeeded(): void {
    if (this.#suspicion === 0) return;
    this.#suspicion = Math.max(0, this.#suspicion - SUCCESS_WORTH);
    this.#nextProbeAtMs = 0;
    if (!this.#open || this.#suspicion > 0) return;
    this.#open = false;
    this.#emit({ kind: 'resumed', message: 'jobs succeed again, so the worker is back at full speed' });
  }

  failed(attempt: number, nowMs: number): void {
    if (nowMs - this.#lastFailureMs > STREAK_FORGOTTEN_MS) {
      this.#streakStartMs = nowMs;
      if (!this.#open) this.#suspicion = 0;
    }
    this.#lastFailureMs = nowMs;
    if (this.#suspicion === 0) this.#streakStartMs = nowMs;
    const streakMs = nowMs - this.#streakStartMs;
    this.#nextProbeAtMs = nowMs + Math.min(PAUSE_MAX_MS, Math.max(PAUSE_MIN_MS, streakMs / 100));
    if (attempt > 1) return;
    this.#suspicion = Math.min(SUSPICION_MAX, this.#suspicion + 1);
    const needed = streakMs >= QUIET_STREAK_MS ? QUIET_SUSPICION_TO_OPEN : SUSPICION_TO_OPEN;
    if (this.#open || this.#suspicion < needed) return;
    this.#open = true;
    this.#emit({
      kind: 'slowed',
      message: 'nearly every job is failing, so the worker takes one at a time until they succeed',
    });
  }

  /** The least delay before a retry: in equal ratios, the last attempt comes after a long outage would be over. */
  retryFloorMs(attemptsLeft: number, nowMs: number): number {
    if (!this.#open) return 0;
    const streakMs = Math.max(1, nowMs - this.#streakStartMs);
    const ratio = (Math.max(OUTAGE_MS, 2 * streakMs) / streakMs) ** (1 / attemptsLeft);
    // A streak of moments is likelier to be poison, and must not put jobs off for minutes.
    return Math.min(OUTAGE_MS, streakMs * Math.min(30, ratio - 1));
  }
}
