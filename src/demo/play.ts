import type { Clock } from '../contracts/clock.ts';
import { systemClock } from '../time/system-clock.ts';
import { sleep } from '../time/waiting.ts';
import { arrivalSeconds, countJobs } from './load.ts';
import { type Ending, type Outcome, tally } from './outcome.ts';
import type { Scenario } from './scenario.ts';
import { openStage, type Stage } from './stage.ts';
import type { View } from './view.ts';

const STEP_MS = 20;
const FRAME_SECONDS = 0.2;
/** Keeps the write lock short and memory flat when very many orders fall due at once. */
const BATCH_MAX = 10_000;
/** Longer than a lease, so that a crashed worker's jobs have come round again. */
const STALL_MARGIN_SECONDS = 45;

/** Feeds the load to the stage in real time, and returns once the queue has emptied. */
export async function perform(
  scenario: Scenario,
  stage: Omit<Stage, 'close'>,
  view: View,
  signal: AbortSignal,
  clock: Clock,
): Promise<Ending> {
  const { load, finishWithin, jobTime, interval, timeLimit = Number.POSITIVE_INFINITY } = scenario;
  const stallSeconds = finishWithin + jobTime + 2 * interval + STALL_MARGIN_SECONDS;
  const total = countJobs(load);
  const arrivals = arrivalSeconds(load);
  const startMs = clock.monotonicMs();
  let next = arrivals.next();
  let shownAt = Number.NEGATIVE_INFINITY;
  let progress = { seconds: 0, completed: 0 };

  for (; !signal.aborted; await sleep(clock, STEP_MS, signal)) {
    const seconds = (clock.monotonicMs() - startMs) / 1000;
    let due = 0;
    for (; !next.done && next.value <= seconds && due < BATCH_MAX; next = arrivals.next()) due += 1;
    if (due > 0) await stage.addOrders(due);
    if (seconds - shownAt < FRAME_SECONDS) continue;

    shownAt = seconds;
    const fleet = stage.status();
    view.show({ seconds, fleet });
    const { queue } = fleet;
    const completed = queue?.completed ?? progress.completed;
    const empty =
      queue && queue.waiting + (queue.inFlight ?? 0) + (queue.abandoned ?? 0) + (queue.delayed ?? 0) === 0;
    // An empty reading may be from before the last orders went in.
    if (empty && queue.arrived === total) return 'finished';
    if (empty || completed > progress.completed) progress = { seconds, completed };
    if (seconds >= timeLimit || seconds - progress.seconds > stallSeconds) return 'gave-up';
  }
  return 'interrupted';
}

/** Runs a scenario on real processes, and leaves nothing behind. */
export async function play(scenario: Scenario, view: View, signal: AbortSignal): Promise<Outcome> {
  const stage = await openStage(scenario, ({ level, kind, message }) => {
    // Being held back by a limit is already in the reason on show.
    if (level !== 'info' && kind !== 'held-back') view.warn(`Warning: ${message}`);
  });
  const startMs = systemClock.monotonicMs();
  const ending = await perform(scenario, stage, view, signal, systemClock).catch(async (error) => {
    // The first fault is the one to report.
    await stage.close().catch(() => {});
    throw error;
  });
  const facts = await stage.close();
  const seconds = (systemClock.monotonicMs() - startMs) / 1000;
  return tally(scenario, { ...facts, ending, seconds, enqueued: stage.enqueued });
}
