import { restored } from '../saved.ts';
import type { Evidence } from './evidence.ts';

const LEAST_FAILURES = 20;
const LEAST_SHARE = 0.15;
const MILD_SHARE = 0.4;
/** Hold this far under the goodput seen. */
const UNDER = 0.92;
const FIRST_RAISE = 0.04;
const SEARCH_RAISE = 0.5;
/** A token bucket serves more than its rate for a while, so a size has not worked until it has lasted this long. */
const PROOF_SECONDS = 12;
/** Attempts that the waiting jobs may have spent, past which the cap is not raised in a hurry. */
const SPENT_MOST = 1.5;
const SPENT_MEMORY_SECONDS = 300;
const LONGEST_WAIT_SECONDS = 900;

interface Window {
  seconds: number;
  busy: number;
  completed: number;
  failed: number;
}

interface State {
  window: Window;
  /** The share of attempts that fail at any load. */
  background: number;
  /** In slots. */
  cap: number | null;
  /** The cap before the last raise, which was seen to work. */
  safe: number | null;
  safeGoodput: number;
  /** Goodput when calls were last refused. */
  goodput: number;
  /** Job time was unknown then, so the cap still has to be worked out from that goodput. */
  unpriced: boolean;
  /** An earlier spell of failures, to compare later ones with. */
  earlier: { goodput: number; share: number; slots: number };
  /** When the cap was first set. */
  since: number;
  lastSlots: number;
  /** Goodput when calls were last not being refused. */
  cleanGoodput: number;
  /** The size then, if it was all at work, and how long it had lasted. */
  clean: { slots: number; seconds: number };
  refusedAt: number | null;
  refusedSlots: number;
  /** Seconds spent at the cap with a backlog since it last changed. */
  heldFor: number;
  /** The least time from a refusal to the next raise. */
  wait: number;
  raise: number;
  setbacks: number;
  /** `goodput` is known to be less than the limit allows, so the cap may be far too low. */
  searching: boolean;
  /** Calls were refused and have not been clean since. */
  unrelieved: boolean;
  /** Attempts that refusals have lately cost each waiting job. */
  spent: number;
}

const emptyWindow = (): Window => ({ seconds: 0, busy: 0, completed: 0, failed: 0 });
const odds = (share: number): number => share / Math.max(1e-6, 1 - share);

/** The ceiling that comes from calls being turned away while others are served: a rate limit or a connection limit. */
export class Refusals {
  readonly state: State;

  constructor(saved?: unknown) {
    this.state = restored<State>(
      {
        window: emptyWindow(),
        background: 0,
        cap: null,
        safe: null,
        safeGoodput: 0,
        goodput: 0,
        unpriced: false,
        earlier: { goodput: 0, share: 0, slots: 0 },
        since: 0,
        lastSlots: 0,
        cleanGoodput: 0,
        clean: { slots: 0, seconds: 0 },
        refusedAt: null,
        refusedSlots: 0,
        heldFor: 0,
        wait: 0,
        raise: FIRST_RAISE,
        setbacks: 0,
        searching: false,
        unrelieved: false,
        spent: 0,
      },
      saved,
    );
  }

  get ceiling(): number {
    return this.state.cap ?? Infinity;
  }

  lift(): void {
    Object.assign(this.state, {
      cap: null,
      safe: null,
      refusedAt: null,
      setbacks: 0,
      unpriced: false,
      searching: false,
      unrelieved: false,
      window: emptyWindow(),
    });
  }

  /** An outage begins with a mix of successes and failures that looks like a limit, and is not one. */
  forgetSince(time: number): void {
    if (this.state.since >= time) this.lift();
  }

  /** Returns whether calls are being refused. */
  observe(evidence: Evidence): boolean {
    const { state } = this;
    const { tally, jobTime } = evidence;
    const { window } = state;
    const steady = evidence.slots === state.lastSlots;
    state.lastSlots = evidence.slots;
    state.spent *= Math.exp(-tally.seconds / SPENT_MEMORY_SECONDS);
    for (const key of ['seconds', 'busy', 'completed', 'failed'] as const) window[key] += tally[key];
    const attempts = window.completed + window.failed;
    const share = window.failed / Math.max(1, attempts);
    const excess = share > state.background + LEAST_SHARE * (1 - state.background);
    if (excess && window.failed < LEAST_FAILURES && window.seconds < 60) return false;
    state.window = emptyWindow();
    if (!excess) {
      state.background += (share - state.background) * Math.min(0.2, attempts / 2000);
      state.cleanGoodput = window.completed / window.seconds;
      const { slots, work } = evidence;
      if (steady && work.running >= 0.8 * slots)
        state.clean = {
          slots,
          seconds: window.seconds + (slots === state.clean.slots ? state.clean.seconds : 0),
        };
    }

    // Failures that come with slow calls are strain, which the knee explains better.
    const slow = jobTime !== undefined && window.busy / Math.max(1, attempts) > 1.15 * jobTime;
    const refused = excess && window.failed >= LEAST_FAILURES && window.completed > 0 && !slow;
    if (refused) state.spent += Math.min(1, window.failed / Math.max(1, evidence.work.unfinished));
    // Just after a change of size, goodput is a blend of both sizes. Mild failures can wait for a clean look.
    if (refused && !steady && share < MILD_SHARE) return true;
    if (
      refused &&
      steady &&
      evidence.work.waiting > 0 &&
      this.#unrelatedToLoad(window.completed / window.seconds, share, evidence.slots)
    ) {
      state.background = share;
      this.lift();
      return false;
    }
    if (refused) this.#cut(window, evidence);
    else if (!excess) this.#creep(evidence);
    return refused;
  }

  /** Under a limit, goodput stays put and the share of failures follows load. Here it is the other way round. */
  #unrelatedToLoad(goodput: number, share: number, slots: number): boolean {
    const { state } = this;
    const { earlier } = state;
    const alike = Math.abs(Math.log(odds(share) / odds(earlier.share))) < 0.7;
    if (state.cap === null || !alike || slots === earlier.slots) {
      state.earlier = { goodput, share, slots };
      return false;
    }
    const [gained, grew] = [Math.log(goodput / earlier.goodput), Math.log(slots / earlier.slots)];
    return share < 0.7 && Math.abs(gained) > 0.4 && Math.abs(grew) > 0.3 && Math.abs(gained - grew) < 0.3;
  }

  #cut(window: Window, evidence: Evidence): void {
    const { state } = this;
    const goodput = window.completed / window.seconds;
    const { now, tally, slots, grain, jobTime, settle, work } = evidence;
    const sinceLast = now - (state.refusedAt ?? -Infinity);
    const cap = state.cap ?? Infinity;
    // Workers that were told to go are still spending attempts, which says nothing against the cap.
    const leaving = state.cap !== null && evidence.before.running > 1.2 * slots;
    if (slots > cap || leaving || (sinceLast <= 1.5 * tally.seconds && slots < state.refusedSlots)) {
      state.goodput = Math.max(state.goodput, goodput);
      return;
    }
    if (slots <= grain && cap <= grain) {
      // Nothing is left to cut. Only a larger fleet can show whether these failures follow load.
      state.heldFor += tally.seconds;
      if (state.heldFor >= Math.max(state.wait, 4 * settle))
        Object.assign(state, { cap: 2 * grain, heldFor: 0, safe: grain });
      return;
    }
    // Refusals can sweep the whole backlog into backoff and leave the workers idle, and then goodput understates the limit.
    const storm = window.failed > 4 * window.completed;
    const swept = storm && work.waiting === 0;
    const first = state.cap === null;
    let best = Math.max(goodput, sinceLast < settle ? Math.min(state.goodput, 1.15 * goodput) : 0);
    if (first) best = Math.max(goodput, Math.min(state.cleanGoodput, swept ? Infinity : 2 * goodput));
    else if (swept && !state.unrelieved) best = Math.max(best, state.goodput, state.cleanGoodput);
    const served = jobTime === undefined ? 0 : best * jobTime * UNDER;
    // The fleet may have been larger when the span began.
    const refusedSlots = first ? Math.max(slots, evidence.before.running) : slots;
    const guess =
      first && (swept || jobTime === undefined) ? Math.min(window.completed / 4, refusedSlots / 5) : 0;
    // A modest step up from a size that worked, such as a retest of the knee, only has to be taken back.
    const { clean } = state;
    if (first && clean.seconds >= PROOF_SECONDS && clean.slots >= 0.6 * slots) state.safe = clean.slots;
    const proven = state.safe !== null && state.safe < slots;
    const lower = proven ? (state.safe ?? 0) : Math.min(Math.max(served, guess), 0.9 * refusedSlots);
    if (state.safe !== null && (proven || !first)) state.setbacks++;
    const wait = state.setbacks === 0 ? 2 * settle : Math.max(30, 2 * settle) * 2 ** state.setbacks;
    Object.assign(state, {
      cap: Math.max(1, lower),
      goodput: best,
      unpriced: jobTime === undefined,
      since: first ? now : state.since,
      refusedAt: now,
      refusedSlots,
      heldFor: 0,
      wait: Math.min(LONGEST_WAIT_SECONDS, wait * (1 + Math.min(1, state.spent))),
      safe: null,
      raise: FIRST_RAISE,
      searching: storm && !proven,
      unrelieved: true,
    });
  }

  #creep({ now, tally, before, work, slots, grain, jobTime, settle }: Evidence): void {
    const { state } = this;
    if (state.cap === null) return;
    if (tally.completed > 0) state.unrelieved = false;
    if (state.unpriced && jobTime !== undefined) {
      state.cap = Math.max(state.cap, Math.min(state.goodput * jobTime * UNDER, state.refusedSlots / 2));
      state.unpriced = false;
    }
    // Only a fleet that is at the cap and all at work says anything for it.
    if (work.waiting === 0 || slots + grain <= state.cap || work.running < 0.8 * slots) return;
    const full = before.waiting > 0 && before.running >= 0.8 * slots;
    state.heldFor += full ? tally.seconds : tally.seconds / 2;
    if (state.cleanGoodput > 1.3 * state.goodput) state.searching = true;
    const gaining = state.safe === null || state.cleanGoodput > 1.1 * state.safeGoodput;
    const farBelow =
      state.searching &&
      gaining &&
      slots * (1 + SEARCH_RAISE) <= 0.8 * state.refusedSlots &&
      state.spent < SPENT_MOST;
    const proof = farBelow
      ? Math.max(2, 2 * (jobTime ?? 0))
      : Math.max(PROOF_SECONDS, Math.min(1.5 * settle, 3 * tally.seconds + 5));
    if (state.heldFor < proof || (!farBelow && now - (state.refusedAt ?? 0) < state.wait)) return;
    if (slots > 2 * state.refusedSlots) {
      this.lift();
      return;
    }
    // Each raise that works makes the next one larger, so a limit that has gone is soon left behind.
    state.safe = slots;
    state.safeGoodput = state.cleanGoodput;
    state.cap = slots + Math.max(grain, slots * (farBelow ? SEARCH_RAISE : state.raise));
    Object.assign(state, { heldFor: 0, raise: Math.min(0.5, state.raise * 1.5) });
  }
}
