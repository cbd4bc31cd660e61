import type { Command } from 'commander';

export const commands: ReadonlyArray<(program: Command) => void> = [];
