import { type CommonFlags, printJson } from '../cli/command.ts';
import { COLUMNS_MIN, createLiveView, ROWS_MIN } from './live-view.ts';
import { exitCode } from './outcome.ts';
import { play } from './play.ts';
import { type Scenario, type ScenarioFlags, scenarioFromFlags } from './scenario.ts';
import { createLineView, silentView, type View } from './view.ts';
import { inColour, introduction, noColour, type Paint, summary } from './wording.ts';

const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

/** Runs `work` with a signal that fires on Ctrl-C. A second one does no more: npm passes on the first again. */
export async function untilInterrupted<Result>(
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const interruption = new AbortController();
  const interrupt = (): void => interruption.abort();
  for (const name of STOP_SIGNALS) process.on(name, interrupt);
  // The reader has gone, as in `demo | head`.
  process.stdout.on('error', interrupt);
  try {
    return await work(interruption.signal);
  } finally {
    for (const name of STOP_SIGNALS) process.off(name, interrupt);
    process.stdout.off('error', interrupt);
  }
}

const isTerminal = (): boolean => process.stdout.isTTY && process.env.TERM !== 'dumb';

export const choosePaint = (): Paint => (isTerminal() && !process.env.NO_COLOR ? inColour : noColour);

export function chooseView(scenario: Scenario, paint: Paint): View {
  const { stdout } = process;
  const fits = isTerminal() && stdout.columns >= COLUMNS_MIN && stdout.rows >= ROWS_MIN;
  return fits ? createLiveView(scenario, stdout, paint) : createLineView(console.log);
}

/** Returns the exit code. */
export async function runDemo(flags: ScenarioFlags & CommonFlags): Promise<number> {
  const scenario = await scenarioFromFlags(flags);
  const paint = choosePaint();
  if (!flags.json) console.log(`${introduction(scenario, paint).join('\n')}\n`);
  const view = flags.json ? silentView : chooseView(scenario, paint);
  const outcome = await untilInterrupted((signal) => play(scenario, view, signal)).finally(() =>
    view.close(),
  );
  if (flags.json) printJson(outcome);
  else console.log(`\n${summary(outcome, paint).join('\n')}`);
  return exitCode(outcome);
}
