import type { Launches } from './estimator/startup.ts';
import type { Forecast } from './forecast/forecast.ts';
import type { Basis } from './planner/queue-planner.ts';
import type { Assessment } from './queue-policy.ts';
import { count, duration } from './wording.ts';

/** A size within this factor of the plain sum, work over the time left, needs no working shown. */
const PLAIN = 1.5;

function rate(perSecond: number): string {
  if (perSecond < 0.95) return `${count(perSecond * 60, 'job')} a minute`;
  return perSecond < 10 && Math.abs(perSecond - Math.round(perSecond)) >= 0.05
    ? `${perSecond.toFixed(1)} jobs a second`
    : `${count(perSecond, 'job')} a second`;
}

function working({ kind, jobs, seconds, perSecond }: Basis, startup: number | undefined): string {
  const clear = `${count(Math.max(1, jobs), 'job')} within ${duration(seconds)}`;
  const arriving = perSecond * 60 >= 0.5 ? `keep up with ${rate(perSecond)} and ` : '';
  if (kind === 'surge') return `to ${arriving}clear ${clear} once new workers are ready`;
  if (kind === 'hurry')
    return `to ${arriving}clear ${clear}, as failures or strain leave no room to catch up later`;
  return `to start ${clear}${startup === undefined ? '' : `, of which a new worker spends ${duration(startup)} starting`}`;
}

/** Says what a backlog takes, with enough of the sum that a reader can check it. */
export function deadlineText(assessment: Assessment, workers: string, launches: Launches): string {
  const { queue, view, plan, estimates } = assessment;
  const { waiting, retrying, running } = view.work;
  const { basis, backlog, oldestAge } = plan;
  const { jobTime, arrivalsPerSecond = 0 } = estimates;
  const each = jobTime === undefined ? 'with job time not yet known' : `at ${duration(jobTime)} each`;
  const plain =
    ((waiting + retrying) * (jobTime ?? 0)) /
    queue.concurrency /
    Math.max(1e-9, queue.finishWithin - oldestAge);
  const unplain =
    jobTime !== undefined &&
    (plan.urgency >= 1 || backlog > Math.max(1, PLAIN * plain) || backlog < plain / PLAIN);
  const steady = (arrivalsPerSecond * (jobTime ?? 0)) / queue.concurrency;
  const byArrivals =
    unplain &&
    plan.urgency < 1 &&
    basis?.kind === 'deadline' &&
    plain < steady / 2 &&
    Math.abs(backlog - steady) < 0.2 * backlog;
  if (byArrivals || waiting + retrying < 1)
    return `Keeping up with ${rate(basis?.perSecond || arrivalsPerSecond)}, ${each}, takes ${workers} (${Math.round(waiting)} waiting)`;

  const age = oldestAge >= 1 ? ` (oldest ${plan.ageEstimated ? 'about ' : ''}${duration(oldestAge)})` : '';
  const retries = retrying >= 1 ? ` and ${count(retrying, 'job')} to retry` : '';
  const goal = plan.urgency >= 1 ? 'catching up with the promise of' : 'finishing within';
  const claim = `${count(waiting, 'job')} waiting${age}${retries}, ${each}: ${goal} ${duration(queue.finishWithin)} takes ${workers}`;
  if (!unplain || !basis) return claim;
  if (basis.kind === 'deadline' && backlog * queue.concurrency >= waiting + retrying + running)
    return `${claim}, to give every job a slot at once`;
  const growing = backlog * queue.concurrency > running + queue.concurrency;
  return `${claim}, ${working(basis, growing ? launches.startup : undefined)}`;
}

export function forecastText({ dueIn, period, jobs = 1 }: Forecast, workers: string): string {
  const when = dueIn >= 1 ? `in ${duration(dueIn)}` : 'now';
  if (period === undefined)
    return `Getting ${workers} ready for ${jobs > 1 ? 'about ' : ''}${count(jobs, 'delayed job')} due ${when}`;
  return `Forecast: a burst comes every ${duration(period)}, and one is due ${when}, so ${workers} should be ready`;
}
