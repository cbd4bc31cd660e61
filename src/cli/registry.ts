import type { Command } from 'commander';
import { addDemoCommand } from './commands/demo.ts';
import { addRunCommand } from './commands/run.ts';
import { addStatusCommand } from './commands/status.ts';

export const commands: ReadonlyArray<(program: Command) => void> = [
  addRunCommand,
  addStatusCommand,
  addDemoCommand,
];
