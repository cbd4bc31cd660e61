import type { QueueEstimator, QueueView } from '../estimator/queue-estimator.ts';
import type { Launches } from '../estimator/startup.ts';
import type { Moment } from '../estimator/timeline.ts';
import type { Reading } from '../reading.ts';
import { isRecord, restored } from '../saved.ts';
import type { QueueSettings, Settings } from '../settings.ts';
import { type Capacity, type Horizon, horizonFor, workersForDeadlines, workersToKeep } from './deadlines.ts';
import { StandingCapacity } from './standing-capacity.ts';

/** Approximate counts can read 0 for a while with messages still there. */
const APPROXIMATE_QUIET = { seconds: 30, readings: 4 };

/** What one queue asks of the fleet, in fractions of workers. The largest of these sets the size. */
export interface Demand {
  /** To start the backlog by its deadlines, or to meet `backlogPerWorker`. */
  backlog: number;
  /** To be ready for what may come. */
  standing: number;
  /** Workers already there that have work. It never adds any. */
  busy: number;
  /** 1 while the queue must have a worker. */
  awake: number;
}

export interface Plan extends Demand {
  /** Arriving work, in busy workers. */
  load: number;
  oldestAge: number;
  ageEstimated: boolean;
  urgency: number;
  /** Worker-seconds that the backlog holds. */
  work: number;
  horizon: Horizon;
}

export interface Situation {
  reading: Reading;
  view: QueueView;
  moment: Moment;
  launches: Launches;
  /** This queue's part of the fleet. */
  capacity: Capacity & { present: number };
  /** Attempts for each job that finishes. */
  attempts: number;
  /** There will be no room to catch up later, so keep the backlog short. */
  hurry: boolean;
}

interface State {
  activeAt: number | null;
  quietReadings: number;
}

/** Turns what is estimated about one queue into its demand for workers. */
export class QueuePlanner {
  readonly #queue: QueueSettings;
  readonly #estimator: QueueEstimator;
  readonly #standing: StandingCapacity;
  readonly #state: State;

  constructor(settings: Settings, queue: QueueSettings, estimator: QueueEstimator, saved?: unknown) {
    const parts = isRecord(saved) ? saved : {};
    this.#queue = queue;
    this.#estimator = estimator;
    this.#standing = new StandingCapacity(settings, queue, parts.standing);
    this.#state = restored<State>({ activeAt: null, quietReadings: 0 }, parts.last);
  }

  get state(): object {
    return { last: this.#state, standing: this.#standing.state };
  }

  plan(situation: Situation): Plan {
    const { reading, view, moment, launches, capacity } = situation;
    const { finishWithin, concurrency, backlogPerWorker } = this.#queue;
    const { history, jobTime } = this.#estimator;
    const { waiting, retrying, running, unfinished } = view.work;
    const perJob = (jobTime.cautiousSeconds * situation.attempts) / concurrency;
    const horizon = horizonFor(finishWithin, jobTime.seconds, launches.lead, moment.interval);
    const jobs = reading.paused ? 0 : waiting + retrying;
    history.forget(moment.now - moment.interval, jobs);

    const reported =
      reading.observedAt === undefined || view.span?.tally?.timing === 'live' ? reading.oldestAge : undefined;
    const oldestAge = waiting > 0 ? (reported ?? history.oldestAge(moment.now, waiting)) : 0;
    const awake = this.#awake(situation);
    const common = {
      awake,
      oldestAge,
      ageEstimated: reported === undefined || reading.ageEstimated === true,
      urgency: oldestAge / Math.max(horizon.budget, finishWithin - jobTime.seconds),
      work: jobs * perJob,
      horizon,
    };
    if (backlogPerWorker !== undefined) {
      const backlog = reading.paused ? 0 : (unfinished - retrying) / backlogPerWorker;
      return { ...common, backlog, standing: 0, busy: 0, load: 0 };
    }

    const { workers: standing, load } = this.#learnStanding(situation, horizon, perJob);
    const planned = this.#forDeadlines(situation, horizon, jobs, perJob, oldestAge);
    const hurried =
      situation.hurry && !horizon.exposed ? load + common.work / Math.max(horizon.lead, horizon.aim / 4) : 0;
    // However long jobs take, a slot for each one is enough.
    const useful = (jobs + running) / concurrency + load;
    const keep = workersToKeep(capacity.present, capacity.ready, common.work, moment.interval);
    // One look may catch a lull. Workers that arrivals keep busy stay, unless it shows them mostly idle.
    const working = Math.max(
      Math.floor(running / concurrency + 1e-6),
      Math.floor(Math.min(load, view.work.seen ? (1.3 * running) / concurrency : 0)),
    );
    return {
      ...common,
      load: reading.paused ? 0 : load,
      backlog: reading.paused ? 0 : Math.min(useful, Math.max(planned, hurried)),
      standing: reading.paused ? 0 : standing,
      busy: Math.min(capacity.present, Math.max(Math.min(keep, useful), working)),
    };
  }

  #forDeadlines(
    situation: Situation,
    horizon: Horizon,
    jobs: number,
    perJob: number,
    oldestAge: number,
  ): number {
    const { moment, launches, capacity } = situation;
    const { history } = this.#estimator;
    const { ages, behind } = history.slices(moment.now, jobs);
    // Where the broker knows of older work than history does, history is stretched to fit.
    const inferredAge = history.oldestAge(moment.now, jobs);
    const slices = {
      ages: ages.map((age) =>
        oldestAge <= inferredAge ? age : inferredAge > 0 ? (age * oldestAge) / inferredAge : oldestAge,
      ),
      behind: behind.map((count) => count * perJob),
    };
    // While most of the fleet fails to start, asking for more as deadlines near would not help.
    const stalled = launches.overdue > capacity.ready;
    const within = stalled ? { ...horizon, catchUp: Math.max(horizon.catchUp, horizon.aim) } : horizon;
    return workersForDeadlines(jobs * perJob, slices, capacity, within, moment.now);
  }

  #learnStanding({ reading, view, moment, launches, capacity }: Situation, horizon: Horizon, perJob: number) {
    const { finishWithin } = this.#queue;
    const { jobTime } = this.#estimator;
    const quietFor = moment.now - (this.#state.activeAt ?? moment.now);
    const roomToStart =
      horizon.lead + moment.interval + Math.min(jobTime.seconds, finishWithin / 2) < finishWithin;
    const asleep = roomToStart && quietFor > Math.max(45, 4 * horizon.lead);
    if (view.span && !reading.paused) {
      // Work priced by the prior or by a loose bound would be remembered for a day, however wrong.
      const priced = jobTime.grounded && (horizon.exposed || !jobTime.onlyInferred);
      const arrived = priced ? view.span.arrivals * perJob : 0;
      const { seconds } = view.span;
      const { startup } = launches;
      this.#standing.observe({
        now: moment.now,
        seconds,
        arrived,
        horizon,
        startup,
        present: Math.round(capacity.present),
        asleep,
      });
    }
    const { workers, load } = this.#standing.current;
    return { workers: asleep ? 0 : workers, load };
  }

  /** Work wakes a worker. The last one stays for as long as it would take to replace, in case more comes. */
  #awake({ reading, view, moment, launches, capacity }: Situation): number {
    const state = this.#state;
    const { paused, inFlight = 0, abandoned = 0, nextDueIn = Infinity, delayed } = reading;
    const dueIn = paused || delayed === 0 ? Infinity : nextDueIn;
    const needed = inFlight > 0 || (!paused && (reading.waiting > 0 || abandoned > 0 || dueIn === 0));
    const tally = view.span?.tally;
    const moving = view.work.running > 0 || (tally !== undefined && tally.completed + tally.failed > 0);
    if (needed || moving || state.activeAt === null)
      Object.assign(state, { activeAt: moment.now, quietReadings: 0 });
    else state.quietReadings++;
    if (needed) return 1;
    if (capacity.present === 0) return 0;

    const quiet = reading.approximate ? APPROXIMATE_QUIET : { seconds: 5, readings: 2 };
    const linger = Math.max(quiet.seconds, launches.startup);
    const lingering = moment.now - (state.activeAt ?? 0) < linger || state.quietReadings < quiet.readings;
    return lingering || dueIn <= linger + moment.interval ? 1 : 0;
  }
}
