import type { Reason } from './decision.ts';
import type { Launches } from './estimator/startup.ts';
import { deadlineText, forecastText } from './explain-demand.ts';
import type { Verdict } from './governor/governor.ts';
import type { Bounded } from './limits.ts';
import type { FleetSize } from './observation.ts';
import { rounded } from './saved.ts';
import type { Settings } from './settings.ts';
import type { Wish } from './wish.ts';
import { count, duration } from './wording.ts';

/** Everything that went into one decision. */
export interface Outcome {
  settings: Settings;
  wish: Wish;
  size: Bounded;
  verdict: Verdict;
  fleet: FleetSize;
  launches: Launches;
  atRisk: boolean;
  /** The queues with no reading, and how long it is since all had one. */
  unread: { names: string[]; seconds: number };
}

function demandText({ wish, settings, unread, launches }: Outcome): string {
  const { code, leader } = wish;
  const workers = count(wish.workers, 'worker');
  if (code === 'unknown' || code === 'fallback' || !leader) {
    const silence = `No reading from ${settings.queues.length > 1 ? unread.names.join(', ') : 'the queue'} for ${duration(unread.seconds)}`;
    return code === 'fallback'
      ? `${silence}: using the fallback size of ${workers}`
      : `${silence}: holding at ${workers}`;
  }
  const { queue, reading, view, plan } = leader;
  const { waiting, running, unfinished } = view.work;
  switch (code) {
    case 'deadline':
      return deadlineText(leader, workers, launches);
    case 'forecast':
      return plan.forecast ? forecastText(plan.forecast, workers) : '';
    case 'backlog':
      return `${count(unfinished, 'job')} waiting or running, at ${queue.backlogPerWorker} for each worker: ${workers} needed`;
    case 'standing':
      return `Keeping ${workers} ready: on recent traffic, fewer would make jobs late, as a new one takes ${duration(launches.startup)} to start`;
    case 'headroom':
      return `Keeping ${workers}, with a headroom of ${settings.headroom} over what the work needs`;
    case 'busy':
      return `Keeping ${workers} busy, with ${count(Math.max(running, reading.inFlight ?? 0), 'job')} running and ${Math.round(waiting)} waiting`;
    case 'wake':
      if (reading.abandoned)
        return `Keeping a worker for ${count(reading.abandoned, 'job')} left by one that is gone`;
      if (reading.stuck)
        return `Keeping one worker for ${count(reading.stuck, 'stuck job')}: more would not help`;
      return 'Keeping a worker for work that is due';
    case 'linger':
      return 'Nothing is waiting: keeping the last worker a little longer, in case more work comes';
    case 'adopting':
      return `Keeping the ${workers} found running until the load is known`;
    case 'paused':
      return `The queue is paused: no workers needed for its ${count(reading.waiting, 'job')}`;
    case 'idle':
      return plan.load > 0
        ? 'The work is done: no workers needed'
        : 'Nothing is waiting or running: no workers needed';
  }
}

function governorText({ cause, knee = 0, probeIn = 0, concurrency }: Verdict): string {
  const slowed = concurrency === undefined ? '' : `, running ${count(concurrency, 'job')} at a time`;
  switch (cause) {
    case 'down':
      return `nearly every call fails, so it is sparing the jobs' attempts, and will probe in ${duration(probeIn)}`;
    case 'probing':
      return `nearly every call failed, so it is probing for recovery${slowed}`;
    case 'refusals':
      return `a larger fleet had calls refused, as by a rate or connection limit${slowed}`;
    case 'knee':
      return `jobs slow down past about ${knee} at once, so more workers would finish no more${slowed}`;
    case 'recovering':
      return 'it grows the fleet in steps after signs of strain';
    default:
      return 'it is measuring whether more workers finish more jobs';
  }
}

function limitText({ size, wish, verdict, fleet }: Outcome): string {
  const held = `${size.workers > wish.workers ? 'Kept' : 'Held'} at ${size.workers}`;
  switch (size.limitedBy) {
    case undefined:
      return '';
    case 'governor':
      return `${held} by the governor: ${governorText(verdict)}`;
    case 'parallelism':
      return `${held}: the queue cannot feed more workers at once`;
    case 'idle-workers':
      return `${held}: workers sit idle beside the backlog, so more would not help (look for a hot group, a stuck partition or a limit in the broker)`;
    case 'scaleDown.when':
      return `${held} until nothing is in flight (scaleDown.when)`;
    case 'max':
      return `${held} by max${fleet.draining > 0 ? `, which also counts ${fleet.draining} draining` : ''}`;
    default:
      return `${held} by ${size.limitedBy}`;
  }
}

function figuresOf({ wish, verdict, launches, unread }: Outcome): Record<string, number> {
  const { view, plan, estimates, queue, reading, cap } = wish.leader ?? {};
  const candidates = {
    waiting: view?.work.waiting,
    inFlight: reading?.inFlight,
    retrying: view?.work.retrying || undefined,
    stuck: reading?.stuck,
    oldestAge: plan?.oldestAge,
    jobTime: estimates?.jobTime,
    arrivalsPerSecond: estimates?.arrivalsPerSecond,
    finishWithin: queue?.backlogPerWorker === undefined ? queue?.finishWithin : undefined,
    backlogPerWorker: queue?.backlogPerWorker,
    startup: launches.startup,
    forBacklog: plan?.backlog,
    startJobs: plan?.basis?.jobs || undefined,
    startWithin: plan?.basis?.jobs ? plan.basis.seconds : undefined,
    standing: plan?.standing,
    forecast: plan?.forecast?.workers,
    forecastDueIn: plan?.forecast?.dueIn,
    forecastPeriod: plan?.forecast?.period,
    busy: plan?.busy,
    parallelism: cap?.workers,
    ceiling: verdict.ceiling,
    knee: verdict.knee,
    overdueWorkers: launches.overdue || undefined,
    unreadFor: unread.names.length > 0 ? unread.seconds : undefined,
  };
  const figures: Record<string, number> = {};
  for (const key in candidates) {
    const value = candidates[key as keyof typeof candidates];
    if (value !== undefined) figures[key] = rounded(value);
  }
  return figures;
}

/** The reason for a decision, as data and as sentences. */
export function explain(outcome: Outcome): Reason {
  const { settings, wish, launches, atRisk } = outcome;
  const named =
    settings.queues.length > 1 && wish.leader && !['unknown', 'fallback', 'idle'].includes(wish.code);
  const sentences = [
    (named ? `${wish.leader?.queue.name}: ` : '') + demandText(outcome),
    limitText(outcome),
    launches.overdue > 0
      ? `Still waiting for ${count(launches.overdue, 'worker')} that should have started by now`
      : '',
    atRisk ? 'The promise is at risk' : '',
  ];
  return { code: wish.code, text: `${sentences.filter(Boolean).join('. ')}.`, figures: figuresOf(outcome) };
}
