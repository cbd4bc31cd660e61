import { restored } from '../saved.ts';
import type { Evidence } from './evidence.ts';

/** Fewer failing jobs than this may be poison messages. */
const LEAST_JOBS = 12;
const STREAK_MEMORY_SECONDS = 300;
/** Probes spend about one attempt of each job in this time, and less once they have spent several. */
const SECONDS_PER_ATTEMPT = { first: 40, usual: 90, longest: 900 };

interface State {
  /** Goodput on a good day, as a fading average per second. */
  goodput: number;
  /** Failures since work last succeeded, and how many different jobs they can have been. */
  streak: number;
  jobs: number;
  downAt: number | null;
  /** The latest probe, or the onset: when it began to fail, and its outcomes. */
  probe: { failedAt: number | null; completed: number; failed: number; backlog: number; number: number };
  /** Attempts that the oldest jobs have probably spent in this outage. */
  spent: number;
  /** The backlog when the last probe ended. The jobs that it tried come round again after that many. */
  lap: number;
  /** No worker runs until then. */
  pausedUntil: number | null;
}

/** Stops the fleet when nearly every call fails, and probes with one worker, sparing the jobs' attempts. */
export class Breaker {
  readonly state: State;

  constructor(saved?: unknown) {
    const probe = { failedAt: null, completed: 0, failed: 0, backlog: 0, number: 0 };
    this.state = restored<State>(
      { goodput: 0, streak: 0, jobs: 0, downAt: null, probe, spent: 0, lap: 0, pausedUntil: null },
      saved,
    );
  }

  get down(): boolean {
    return this.state.downAt !== null;
  }

  /** Seconds until the next probe; 0 while one is running. */
  pauseLeft(now: number): number {
    return Math.max(0, (this.state.pausedUntil ?? now) - now);
  }

  observe(evidence: Evidence): void {
    if (this.down) this.#probe(evidence);
    else this.#watch(evidence);
  }

  #watch(evidence: Evidence): void {
    const { state } = this;
    const { now, tally, before, work, arrivals } = evidence;
    const { completed, failed, seconds } = tally;
    // A rate limit can refuse nearly every call too, but it still serves its share.
    const served = completed > 0.1 * failed || completed > Math.max(1, 0.15 * state.goodput * seconds);
    if (served) {
      state.goodput += (completed / seconds - state.goodput) * (1 - Math.exp(-seconds / 30));
      Object.assign(state, { streak: 0, jobs: 0 });
      return;
    }
    // Jobs left over from a fleet that was just cut fail for that fleet's load.
    if (completed > 0 && before.running > 2 * evidence.slots) return;
    const keep = Math.exp(-seconds / STREAK_MEMORY_SECONDS);
    state.streak = state.streak * keep + failed;
    state.jobs = Math.min(state.streak, Math.max(state.jobs * keep + arrivals, before.unfinished + arrivals));
    if (failed === 0 || state.jobs < LEAST_JOBS || state.streak < work.running / 2) return;
    state.downAt = now;
    // The outage may have begun, and spent attempts, while the last successes were still coming in.
    state.probe = {
      failedAt: now,
      completed: 0,
      failed: Math.max(state.streak, work.retrying),
      backlog: work.unfinished,
      number: 0,
    };
    state.lap = work.unfinished;
    state.spent = Math.min(1, state.probe.failed / Math.max(1, state.lap));
    this.#pause(evidence);
  }

  #probe(evidence: Evidence): void {
    const { state } = this;
    const { now, tally } = evidence;
    const { probe } = state;
    probe.failed += tally.failed;
    if (tally.failed > 0) probe.backlog = evidence.work.unfinished;
    state.spent += Math.min(1, tally.failed / Math.max(1, state.lap));
    if (state.pausedUntil !== null) {
      // Workers take a moment to stop, and what they spend meanwhile lengthens the pause.
      if (tally.failed > 0) this.#pause(evidence);
      if (now < (state.pausedUntil ?? now)) return;
      state.pausedUntil = null;
      state.lap = probe.backlog;
      state.probe = { failedAt: null, completed: 0, failed: 0, backlog: state.lap, number: probe.number + 1 };
      return;
    }
    probe.completed += tally.completed;
    const recovered =
      tally.completed > tally.failed ? probe.completed >= 2 || probe.failed === 0 : tally.completed >= 10;
    if (recovered) Object.assign(state, { downAt: null, streak: 0, jobs: 0 });
    else if (tally.failed > 0) {
      probe.failedAt ??= now;
      this.#pause(evidence);
    }
  }

  #pause({ now, tally, settle }: Evidence): void {
    const { state } = this;
    const { probe } = state;
    const { first, usual, longest } = SECONDS_PER_ATTEMPT;
    const period = probe.number === 0 ? first : Math.min(longest, usual * Math.max(1, state.spent - 2));
    const until = (probe.failedAt ?? now) + period * Math.min(1, probe.failed / Math.max(1, state.lap));
    // A probe that spends attempts slowly enough just stays, and a start-up is part of any pause.
    if (until > now + tally.seconds || state.pausedUntil !== null)
      state.pausedUntil = Math.max(now + tally.seconds, until - settle / 2);
    else if (probe.number === 0) probe.number = 1;
  }
}
