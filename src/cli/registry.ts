import type { Command } from 'commander';
import { addCalibrateCommand } from './commands/calibrate.ts';
import { addCheckCommand } from './commands/check.ts';
import { addDeadCommand } from './commands/dead.ts';
import { addDemoCommand } from './commands/demo.ts';
import { addExplainCommand } from './commands/explain.ts';
import { addInitCommand } from './commands/init.ts';
import { addPinCommand } from './commands/pin.ts';
import { addRollCommand } from './commands/roll.ts';
import { addRunCommand } from './commands/run.ts';
import { addSimulateCommand } from './commands/simulate.ts';
import { addStatusCommand } from './commands/status.ts';
import { addUnpinCommand } from './commands/unpin.ts';

export const commands: ReadonlyArray<(program: Command) => void> = [
  addInitCommand,
  addCheckCommand,
  addRunCommand,
  addStatusCommand,
  addExplainCommand,
  addPinCommand,
  addUnpinCommand,
  addRollCommand,
  addSimulateCommand,
  addCalibrateCommand,
  addDeadCommand,
  addDemoCommand,
];
