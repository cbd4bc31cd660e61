import type { Command } from 'commander';
import { addDemoCommand } from './commands/demo.ts';

export const commands: ReadonlyArray<(program: Command) => void> = [addDemoCommand];
