import type { Command } from 'commander';
import { addCheckCommand } from './commands/check.ts';
import { addDemoCommand } from './commands/demo.ts';
import { addInitCommand } from './commands/init.ts';
import { addRunCommand } from './commands/run.ts';
import { addStatusCommand } from './commands/status.ts';

export const commands: ReadonlyArray<(program: Command) => void> = [
  addInitCommand,
  addCheckCommand,
  addRunCommand,
  addStatusCommand,
  addDemoCommand,
];
