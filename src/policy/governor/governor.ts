import type { GovernorView } from '../decision.ts';
import type { JobTime } from '../estimator/job-time.ts';
import type { QueueView } from '../estimator/queue-estimator.ts';
import type { FleetSize } from '../observation.ts';
import { isRecord, restored } from '../saved.ts';
import type { QueueSettings, Settings } from '../settings.ts';
import { Breaker } from './breaker.ts';
import type { Evidence } from './evidence.ts';
import { FirstDump, type Progress } from './first-dump.ts';
import { Refusals } from './refusals.ts';
import { Strain } from './strain.ts';

const WARY_GROWTH = 4;
/** With no usable counters for this long, what was learned from them no longer holds the fleet back. */
const BLIND_AFTER_SECONDS = { live: 60, late: 900 };

export interface Context {
  now: number;
  fleet: FleetSize;
  /** The time for a change of size to take effect and be seen. */
  settle: number;
  /** The reading has a counter of finished work. */
  counted: boolean;
}

/** What the planner must allow for. */
export interface Advice {
  /** The share of the last span's busy time that was work; 0 if the span says nothing about job time. */
  usefulShare: number;
  attempts: number;
  hurry: boolean;
}

export interface Verdict extends GovernorView {
  cause?: 'down' | 'probing' | 'refusals' | 'knee' | 'recovering' | 'measuring';
  concurrency?: number;
  /** Seconds until the next probe. */
  probeIn?: number;
}

type Lateness = Pick<Progress, 'urgency' | 'outlook'>;

interface State {
  failureShare: number;
  trustedUntil: number | null;
  /** The concurrency last asked for, when it was lowered. */
  lowered: number | null;
}

/** Makes sure that more workers mean more goodput, for one queue. */
export class Governor {
  readonly #settings: Settings;
  readonly #queue: QueueSettings;
  readonly #jobTime: JobTime;
  readonly #state: State;
  readonly #strain: Strain;
  readonly #breaker: Breaker;
  readonly #refusals: Refusals;
  readonly #firstDump: FirstDump;

  constructor(settings: Settings, queue: QueueSettings, jobTime: JobTime, saved?: unknown) {
    const parts = isRecord(saved) ? saved : {};
    this.#settings = settings;
    this.#queue = queue;
    this.#jobTime = jobTime;
    this.#state = restored<State>({ failureShare: 0, trustedUntil: null, lowered: null }, parts.last);
    this.#strain = new Strain(settings.max * queue.concurrency, parts.strain);
    this.#breaker = new Breaker(parts.breaker);
    this.#refusals = new Refusals(parts.refusals);
    this.#firstDump = new FirstDump(parts.firstDump);
  }

  get state(): object {
    return {
      last: this.#state,
      strain: this.#strain.state,
      breaker: this.#breaker.state,
      refusals: this.#refusals.state,
      firstDump: this.#firstDump.state,
    };
  }

  observe({ work, span }: QueueView, context: Context): Advice {
    const state = this.#state;
    const tally = span?.tally;
    let usefulShare = 1;
    if (span && tally && tally.timing !== 'undated') {
      const { concurrency } = this.#queue;
      const { now, fleet, settle } = context;
      const slots = fleet.ready * (state.lowered ?? concurrency);
      const grain = fleet.adjustable && slots <= concurrency ? 1 : concurrency;
      const { before, arrivals } = span;
      const jobTime = this.#priced ? this.#jobTime.seconds : undefined;
      state.trustedUntil = now + Math.max(BLIND_AFTER_SECONDS[tally.timing], 3 * tally.seconds);
      usefulShare = this.#weigh({
        now,
        tally,
        before,
        work,
        arrivals,
        slots,
        concurrency,
        grain,
        settle,
        jobTime,
      });
    }
    const held = this.#strain.belief.knee(0.7) < Infinity || this.#refusals.ceiling < Infinity;
    const failing = state.failureShare > Math.max(0.005, 1 - this.#settings.attainment);
    const hurry = this.#sighted(context.now) && (held || failing || this.#strain.wary(context.now));
    return { usefulShare, attempts: 1 / (1 - Math.min(0.5, this.#refusals.state.background)), hurry };
  }

  judge({ work }: QueueView, context: Context, lateness: Lateness): Verdict {
    const verdict = this.#verdict(work.waiting, work.running, context, lateness);
    this.#state.lowered = verdict.concurrency ?? null;
    return verdict;
  }

  get #priced(): boolean {
    return this.#jobTime.measured || this.#queue.jobTime !== undefined;
  }

  #sighted(now: number): boolean {
    return now <= (this.#state.trustedUntil ?? -Infinity);
  }

  #weigh(evidence: Evidence): number {
    const state = this.#state;
    const { now, tally, work, before, settle } = evidence;
    const attempts = tally.completed + tally.failed;
    if (attempts > 0)
      state.failureShare += (tally.failed / attempts - state.failureShare) * Math.min(1, attempts / 200);

    // Stopping, probing and creeping all need to see their effect at once, which late counters cannot show.
    if (tally.timing === 'live') {
      const wasDown = this.#breaker.down;
      this.#breaker.observe(evidence);
      if (this.#breaker.down && !wasDown)
        this.#refusals.forgetSince(now - Math.max(2 * settle, 4 * tally.seconds));
      if (wasDown && !this.#breaker.down) state.failureShare = 0;
      if (wasDown || this.#breaker.down || this.#refusals.observe(evidence)) {
        this.#strain.discard(evidence);
        return 0;
      }
    }
    if (work.seen || (work.waiting > 0 && before.waiting > 0)) this.#strain.observe(evidence);
    // The belief notices heavier jobs sooner than an average does.
    const usual = this.#strain.belief.usualJobTime ?? 0;
    if (this.#strain.record.samples > 3 && usual > 1.4 * this.#jobTime.seconds) this.#jobTime.jumpTo(usual);
    return this.#strain.usefulShare(tally.busy / tally.seconds);
  }

  #verdict(
    waiting: number,
    running: number,
    { now, fleet, settle, counted }: Context,
    lateness: Lateness,
  ): Verdict {
    const { concurrency, finishWithin, backlogPerWorker } = this.#queue;
    const sighted = this.#sighted(now);
    if (!sighted && !(counted && this.#state.trustedUntil === null))
      return { state: counted ? 'healthy' : 'blind' };
    if (this.#breaker.down) {
      const probeIn = this.#breaker.pauseLeft(now);
      if (this.#breaker.state.pausedUntil !== null)
        return { state: 'down', cause: 'down', ceiling: 0, probeIn };
      return { state: 'down', cause: 'probing', ...this.#inWorkers(1, fleet, Math.floor) };
    }

    const { record, belief } = this.#strain;
    const presentSlots = (fleet.ready + fleet.starting) * concurrency;
    // Target tracking does not size by job time, so it has nothing to measure first.
    const priced = this.#priced || backlogPerWorker !== undefined;
    const progress = {
      ...lateness,
      now,
      waiting,
      presentSlots,
      concurrency,
      finishWithin,
      settle,
      priced,
      record,
    };
    const failing = this.#state.failureShare > this.#refusals.state.background + 0.06;
    const knee = belief.knee(0.7);
    const ceilings = [
      ['refusals', this.#refusals.ceiling, Math.floor],
      ['knee', this.#strain.ceiling(running, failing), Math.round],
      [
        'recovering',
        this.#strain.wary(now) ? WARY_GROWTH * Math.max(concurrency, record.level) : Infinity,
        Math.round,
      ],
      ['measuring', this.#firstDump.ceiling(progress), Math.round],
    ] as const;
    const state = this.#refusals.ceiling < Infinity ? 'rate-limited' : 'healthy';
    let verdict: Verdict = { state };
    for (const [cause, slots, round] of ceilings) {
      if (slots === Infinity) continue;
      const allowed = this.#inWorkers(slots, fleet, round);
      const size = ({ ceiling = Infinity, concurrency: each = concurrency }: Partial<Verdict>): number =>
        ceiling * each;
      if (size(allowed) < size(verdict))
        verdict = { state: cause === 'knee' ? 'strained' : state, cause, ...allowed };
    }
    return knee < Infinity ? { ...verdict, knee: Math.round(knee) } : verdict;
  }

  #inWorkers(
    slots: number,
    fleet: FleetSize,
    round: (value: number) => number,
  ): Pick<Verdict, 'ceiling' | 'concurrency'> {
    const { concurrency } = this.#queue;
    if (fleet.adjustable && round(slots) < concurrency)
      return { ceiling: 1, concurrency: Math.max(1, round(slots)) };
    return { ceiling: Math.max(1, round(slots / concurrency)) };
  }
}
