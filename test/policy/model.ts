import {
  createPolicy,
  type Decision,
  type Observation,
  type PolicyOptions,
  type Reading,
} from '../../src/policy/index.ts';

const STEP_SECONDS = 0.01;
const BACKOFF_SECONDS = 10;
const MOST_ATTEMPTS = 5;

export interface Call {
  seconds: number;
  fails?: boolean;
  /** For a call whose end depends on other calls. Asked at each step once `seconds` have passed. */
  outcome?(now: number): 'done' | 'failed' | undefined;
}

export interface World {
  options: PolicyOptions;
  /** When each job arrives, in order. */
  arrivals: number[];
  seconds: number;
  /** What the dependency does with a call, given the calls in flight including this one. */
  call(now: number, inFlight: number, job: number): Call;
  startup?: number;
  /** How long a worker that is called ready takes to fetch its first job. */
  warmUp?(): number;
  interval?: number;
  adjustable?: boolean;
  /** Changes the reading before the policy sees it. */
  distort?(reading: Reading, now: number): Reading | undefined;
  /** In place of the policy's decisions. */
  fixedWorkers?: number;
}

export interface Run {
  onTime: number;
  completed: number;
  failed: number;
  dead: number;
  lastFinishedAt: number;
  workerSeconds: number;
  ticks: { observation: Observation; decision: Decision }[];
}

interface Job {
  id: number;
  arrivedAt: number;
  readyAt: number;
  attempts: number;
}

interface Worker {
  readyAt: number;
  fetchesAt: number;
  draining: boolean;
  running: { job: Job; endsAt: number; call: Call }[];
}

export const dump = (jobs: number, at = 0.5): number[] => Array.from({ length: jobs }, () => at);

export const steady = (perSecond: number, from: number, to: number): number[] =>
  Array.from({ length: Math.round((to - from) * perSecond) }, (_, job) => from + job / perSecond);

/** A seeded generator on [0, 1). */
export function random(seed: number): () => number {
  let state = seed;
  return () => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0;
    return state / 2 ** 32;
  };
}

/** A healthy dependency whose calls take `mean` seconds, give or take a half. */
export function takes(mean: number): () => Call {
  const next = random(7);
  return () => ({ seconds: mean * (0.5 + next()) });
}

/** A first-in, first-out queue with retries, and a fleet that obeys the policy, advanced in small fixed steps. */
class Model {
  readonly run: Run = {
    onTime: 0,
    completed: 0,
    failed: 0,
    dead: 0,
    lastFinishedAt: 0,
    workerSeconds: 0,
    ticks: [],
  };
  readonly #world: World;
  readonly #queue: Job[] = [];
  readonly #retries: Job[] = [];
  #head = 0;
  #arrived = 0;
  #inFlight = 0;
  #workers: Worker[] = [];
  #concurrency = 1;

  constructor(world: World) {
    this.#world = world;
  }

  step(now: number): void {
    const { arrivals } = this.#world;
    for (; (arrivals[this.#arrived] ?? Infinity) <= now; this.#arrived++) {
      this.#queue.push({ id: this.#arrived, arrivedAt: now, readyAt: now, attempts: 0 });
    }
    let due = 0;
    while ((this.#retries[due]?.readyAt ?? Infinity) <= now) due++;
    if (due > 0) this.#queue.push(...this.#retries.splice(0, due));
    for (const worker of this.#workers) {
      if (worker.running.some(({ endsAt }) => endsAt <= now)) {
        worker.running = worker.running.filter(({ job, endsAt, call }) => {
          if (endsAt > now) return true;
          const outcome = call.outcome ? call.outcome(now) : call.fails ? 'failed' : 'done';
          return outcome === undefined || this.#finish(job, outcome === 'failed', now);
        });
      }
      while (!worker.draining && worker.fetchesAt <= now && worker.running.length < this.#concurrency) {
        const job = this.#queue[this.#head];
        if (!job) break;
        this.#head++;
        const call = this.#world.call(now, ++this.#inFlight, job.id);
        worker.running.push({ job, endsAt: now + call.seconds - STEP_SECONDS / 2, call });
      }
    }
    this.#workers = this.#workers.filter(({ draining, running }) => !draining || running.length > 0);
    this.run.workerSeconds += this.#workers.length * STEP_SECONDS;
  }

  observe(now: number): Observation {
    const { completed, failed } = this.run;
    const { distort = (reading: Reading) => reading, adjustable } = this.#world;
    const waiting = this.#queue.length - this.#head;
    const oldestAge = now - (this.#queue[this.#head]?.readyAt ?? now);
    const reading = {
      waiting,
      oldestAge,
      inFlight: this.#inFlight,
      delayed: this.#retries.length,
      completed,
      failed,
    };
    const present = this.#workers.filter(({ draining }) => !draining);
    const ready = present.filter(({ readyAt }) => readyAt <= now).length;
    const fleet = {
      ready,
      starting: present.length - ready,
      draining: this.#workers.length - present.length,
      adjustable,
    };
    return { at: now, queue: distort(reading, now), fleet };
  }

  resize(workers: number, concurrency: number, now: number): void {
    const present = this.#workers.filter(({ draining }) => !draining);
    const readyAt = now + (this.#world.startup ?? 1);
    for (let count = present.length; count < workers; count++)
      this.#workers.push({
        readyAt,
        fetchesAt: readyAt + (this.#world.warmUp?.() ?? 0),
        draining: false,
        running: [],
      });
    for (const worker of present.slice(workers)) worker.draining = true;
    this.#concurrency = concurrency;
  }

  #finish(job: Job, fails: boolean, now: number): false {
    const { run } = this;
    this.#inFlight--;
    if (fails) {
      run.failed++;
      if (++job.attempts === MOST_ATTEMPTS) run.dead++;
      else this.#retries.push({ ...job, readyAt: now + BACKOFF_SECONDS });
      return false;
    }
    run.completed++;
    run.lastFinishedAt = now;
    if (now - job.arrivedAt <= (this.#world.options.finishWithin ?? 0))
      run.onTime += 1 / this.#world.arrivals.length;
    return false;
  }
}

export function simulate(world: World): Run {
  const { options, fixedWorkers } = world;
  const policy = createPolicy(options);
  const model = new Model(world);
  const stepsPerTick = Math.round((world.interval ?? 1) / STEP_SECONDS);
  for (let step = 0; step * STEP_SECONDS <= world.seconds; step++) {
    const now = step / 100;
    model.step(now);
    if (step % stepsPerTick !== 0) continue;
    const observation = model.observe(now);
    const decision = policy.decide(observation);
    model.run.ticks.push({ observation, decision });
    const lowered = fixedWorkers === undefined ? decision.concurrency : undefined;
    model.resize(fixedWorkers ?? decision.workers, lowered ?? options.concurrency ?? 1, now);
  }
  return model.run;
}

export const decisionsIn = ({ ticks }: Run, from: number, to = Infinity): Decision[] =>
  ticks.filter(({ observation: { at } }) => at >= from && at <= to).map(({ decision }) => decision);

export const sizesIn = (run: Run, from: number, to?: number): number[] =>
  decisionsIn(run, from, to).map(({ workers }) => workers);

/** Decides on scripted readings every 5 s, for a fleet that has each size by the next decision. */
export function follow(
  options: PolicyOptions,
  ticks: number,
  read: (tick: number, ready: number) => Partial<Observation>,
  ready = 0,
): Decision[] {
  const policy = createPolicy(options);
  let size = ready;
  return Array.from({ length: ticks }, (_, tick) => {
    const decision = policy.decide({
      at: tick * 5,
      fleet: { ready: size, starting: 0, draining: 0 },
      ...read(tick, size),
    });
    size = decision.workers;
    return decision;
  });
}
