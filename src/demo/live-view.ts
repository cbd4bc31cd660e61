import { CHANGES_SHOWN, CHART_COLUMNS_MAX, type FrameState, renderFrame, type Sample } from './live-frame.ts';
import type { Scenario } from './scenario.ts';
import type { Moment, View } from './view.ts';
import type { Paint } from './wording.ts';

export interface Terminal {
  columns: number;
  rows: number;
  write(text: string): unknown;
}

export const COLUMNS_MIN = 60;
export const ROWS_MIN = 20;

const HIDE_CURSOR = '\x1b[?25l';
const SHOW_CURSOR = '\x1b[?25h';
const CLEAR_LINE_END = '\x1b[K';
const CLEAR_BELOW = '\x1b[J';
// A line that wrapped after the window was narrowed would throw off the count of lines to go back up.
const WRAP_OFF = '\x1b[?7l';
const WRAP_ON = '\x1b[?7h';

/** Redraws one picture in place, and leaves its last state on the screen. */
export function createLiveView(scenario: Scenario, terminal: Terminal, paint: Paint): View {
  let samples: Sample[] = [];
  let changes: FrameState['changes'] = [];
  let lookedAtMs: number | undefined;
  let drawnRows = 0;
  const toTop = (): string => (drawnRows > 0 ? `\r\x1b[${drawnRows}A` : '\r');

  function remember({ seconds, fleet }: Moment): void {
    if (fleet.lookedAtMs === lookedAtMs || !fleet.decision) return;
    lookedAtMs = fleet.lookedAtMs;
    const { workers, reason } = fleet.decision;
    const from = samples.at(-1)?.workers ?? 0;
    if (workers !== from)
      changes = [...changes, { seconds, from, to: workers, why: reason.text }].slice(-CHANGES_SHOWN);
    samples = [...samples, { waiting: fleet.queue?.waiting ?? 0, workers }].slice(-CHART_COLUMNS_MAX);
  }

  return {
    show(moment) {
      remember(moment);
      const columns = Math.max(COLUMNS_MIN, terminal.columns) - 1;
      const lines = renderFrame({ scenario, moment, samples, changes }, columns, paint).slice(
        0,
        terminal.rows - 1,
      );
      const picture = lines.map((line) => `${line}${CLEAR_LINE_END}\n`).join('');
      terminal.write(`${HIDE_CURSOR}${WRAP_OFF}${toTop()}${picture}${CLEAR_BELOW}${WRAP_ON}`);
      drawnRows = lines.length;
    },
    warn(message) {
      terminal.write(`${toTop()}${CLEAR_BELOW}${paint('yellow', message)}\n`);
      drawnRows = 0;
    },
    close() {
      terminal.write(`\r${CLEAR_BELOW}${SHOW_CURSOR}`);
    },
  };
}
