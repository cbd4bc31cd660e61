#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { describeError } from '../settings/secrets.ts';
import { UsageError } from './command.ts';
import { commands } from './registry.ts';

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

const program = new Command('tidewright')
  .description('Sizes a fleet of queue workers to keep a completion-time promise.')
  .version(version)
  .option('-c, --config <file>', 'the configuration file (default: tidewright.yaml)')
  .configureHelp({ showGlobalOptions: true })
  .showHelpAfterError('(add --help for usage)')
  .exitOverride();
for (const addCommand of commands) addCommand(program);

// A closed pipe or a full disk under the log must not end a controller.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') process.exitCode = 1;
});

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    console.error(describeError(error));
    process.exitCode = error instanceof UsageError || (error as Error).name === 'ConfigError' ? 2 : 1;
  }
}
