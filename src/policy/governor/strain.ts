import { isRecord, restored } from '../saved.ts';
import type { Evidence } from './evidence.ts';
import { KneeBelief } from './knee-belief.ts';

const JOBS_PER_SAMPLE = 30;
const SCATTER_GAIN = 0.2;
const SCATTER_BY_CHANCE = 1.5;
const WARY_SECONDS = 180;
const LEVEL_MEMORY_SECONDS = 300;
/** How far past the knee to run, so that it is seen to move when the dependency recovers. */
const OVERSHOOT = { most: 1.35, least: 1.12, failing: 0.8 };
/** The share of goodput that running past the knee may cost. */
const OVERSHOOT_COST = 0.06;

interface Batch {
  seconds: number;
  busy: number;
  /** Busy time weighted by the load at which it was spent. */
  loadedBusy: number;
  attempts: number;
  failed: number;
  spans: number;
  slackSpans: number;
  /** Slot-seconds in doubt because load changed between two looks. */
  unsureBusy: number;
  firstRunning: number;
}

interface State {
  batch: Batch;
  samples: number;
  /** The load of the latest sample, a fading peak of it, and the least ever. */
  load: number;
  level: number;
  leastLoad: number | null;
  strainedAt: number | null;
  /** The latest sample's job time and its doubt, before `scatter`. */
  jobTime: number;
  doubt: number;
  /** The variance between samples at one load, over what their doubt explains. Lock convoys and busy hosts raise it. */
  scatter: number;
  /** Samples in a row at about the latest load. */
  steadySamples: number;
  /** Attempts a second over those samples, and a fading peak of that. */
  pace: number;
  bestPace: number;
}

export type StrainRecord = Pick<
  State,
  'samples' | 'load' | 'level' | 'leastLoad' | 'steadySamples' | 'pace' | 'bestPace'
>;

function emptyBatch(firstRunning: number): Batch {
  return {
    seconds: 0,
    busy: 0,
    loadedBusy: 0,
    attempts: 0,
    failed: 0,
    spans: 0,
    slackSpans: 0,
    unsureBusy: 0,
    firstRunning,
  };
}

/** What is not known about a batch's job time: few jobs, load between looks, and jobs that straddle a change of size. */
function doubtIn(batch: Batch, running: number): number {
  const fewJobs = 1.2 / batch.attempts + 0.06 ** 2;
  const unseenLoad = (0.6 ** 2 * batch.slackSpans) / batch.spans ** 2 + batch.unsureBusy / batch.busy ** 2;
  const straddling = ((0.5 * (running - batch.firstRunning)) / batch.attempts) ** 2;
  // Jobs of one length that began together finish in waves, and a batch may catch one wave more or less.
  const waves = ((0.25 * running) / batch.attempts) ** 2;
  return Math.sqrt(fewJobs + unseenLoad + straddling + waves);
}

/** The ceiling that comes from job time: it gathers samples for the belief about the knee, and stays near that knee. */
export class Strain {
  readonly belief: KneeBelief;
  readonly #state: State;

  constructor(mostInFlight: number, saved?: unknown) {
    const parts = isRecord(saved) ? saved : {};
    const fresh: State = {
      batch: emptyBatch(0),
      samples: 0,
      load: 0,
      level: 0,
      leastLoad: null,
      strainedAt: null,
      jobTime: 0,
      doubt: 0,
      scatter: 1,
      steadySamples: 0,
      pace: 0,
      bestPace: 0,
    };
    this.#state = restored(fresh, parts.last);
    this.belief = new KneeBelief(mostInFlight, parts.belief);
  }

  get state(): object {
    return { last: this.#state, belief: this.belief.state };
  }

  get record(): Readonly<StrainRecord> {
    return this.#state;
  }

  wary(now: number): boolean {
    return now - (this.#state.strainedAt ?? -Infinity) < WARY_SECONDS;
  }

  /** Starts again from the latest sample. */
  forgetKnee(now: number): void {
    const state = this.#state;
    this.belief.forget();
    this.belief.update({
      load: state.load,
      jobTime: state.load / state.pace,
      doubt: state.doubt,
      seconds: 0,
    });
    Object.assign(state, { level: state.load, strainedAt: now });
  }

  /** Throws away a batch that refusals or an outage have spoiled. */
  discard({ now, work }: Evidence): void {
    this.#state.batch = emptyBatch(work.running);
    this.#state.strainedAt = now;
  }

  observe({ now, tally, before, work }: Evidence): void {
    const state = this.#state;
    const { batch } = state;
    const live = tally.timing === 'live';
    // The first workers joined, or most left, at an unknown moment. Load and busy time are then guesses that mimic a knee.
    const joined = before.waiting > 0 && before.running === 0;
    if (live && work.waiting > 0 && (joined || before.running > 2 * work.running)) {
      state.batch = emptyBatch(work.running);
      return;
    }
    batch.seconds += tally.busy > 0 ? tally.seconds : 0;
    batch.busy += tally.busy;
    batch.loadedBusy += tally.busy ** 2 / tally.seconds;
    batch.attempts += tally.completed + tally.failed;
    batch.failed += tally.failed;
    if (tally.busy === 0 && tally.completed + tally.failed === 0) return;
    batch.spans++;
    if (live && !(before.waiting > 0 && work.waiting > 0)) batch.slackSpans++;
    batch.unsureBusy +=
      (live ? 0.3 * (work.running - before.running) * tally.seconds : 0.15 * tally.busy) ** 2;
    if (batch.attempts < JOBS_PER_SAMPLE || batch.busy === 0) return;

    const doubt = doubtIn(batch, live ? work.running : batch.firstRunning);
    if (doubt > 0.25 && batch.spans < 24 && !(batch.failed > 5 && doubt < 0.6)) return;
    const load = batch.loadedBusy / batch.busy;
    const jobTime = batch.busy / batch.attempts;
    this.belief.update({
      load,
      jobTime,
      doubt: doubt * Math.sqrt(Math.max(1, state.scatter / SCATTER_BY_CHANCE)),
      seconds: batch.seconds,
    });
    this.#compareWithLast(load, jobTime, doubt);
    state.samples++;
    // A smaller fleet is expected to do less.
    if (load < 0.85 * state.load) state.bestPace *= load / state.load;
    state.load = load;
    const fade = Math.exp(-batch.seconds / LEVEL_MEMORY_SECONDS);
    state.level = Math.max(load, state.level * fade);
    state.pace += (load / jobTime - state.pace) * Math.max(0.2, 1 / state.steadySamples);
    state.bestPace = Math.max(state.pace, state.bestPace * fade);
    state.leastLoad = Math.min(state.leastLoad ?? load, load);
    state.batch = emptyBatch(work.running);
    if (this.belief.knee(0.3) >= 0.9 * load) return;
    state.strainedAt = now;
    // A load that strained the dependency is no base to grow from.
    state.level = Math.min(state.level, Math.max(this.belief.knee(0.5), load / 4));
  }

  #compareWithLast(load: number, jobTime: number, doubt: number): void {
    const state = this.#state;
    const steady = state.samples > 0 && Math.abs(Math.log(load / state.load)) < 0.15;
    state.steadySamples = steady ? state.steadySamples + 1 : 1;
    if (steady) {
      const surprise = Math.log(jobTime / state.jobTime) ** 2 / (doubt ** 2 + state.doubt ** 2);
      // One real change of job time is a single large surprise, and must not pass for noise.
      state.scatter += SCATTER_GAIN * (Math.min(surprise, 4 * Math.max(1, state.scatter)) - state.scatter);
    }
    Object.assign(state, { jobTime, doubt });
  }

  /** In slots. While calls fail past the knee, it tries below it, to see where the knee really is. */
  ceiling(running: number, failing: boolean): number {
    const knee = this.belief.knee(0.7);
    if (knee === Infinity) return knee;
    if (failing && running > knee) return knee * OVERSHOOT.failing;
    const affordable = Math.exp(OVERSHOOT_COST / Math.max(0.01, this.belief.power - 1));
    return knee * Math.min(OVERSHOOT.most, Math.max(OVERSHOOT.least, affordable));
  }

  /** The share of time at this load that is work and not strain. */
  usefulShare(load: number): number {
    const knee = this.belief.knee(0.5);
    return load > knee ? (knee / load) ** this.belief.power : 1;
  }
}
