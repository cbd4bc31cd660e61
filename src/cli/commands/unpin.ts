import type { Command } from 'commander';

export function addUnpinCommand(program: Command): void {
  program
    .command('unpin')
    .description('give a pinned fleet back to the policy')
    .argument('[fleet]', 'the fleet, unless --all is given')
    .option('--all', 'every fleet')
    .option('--url <url>', 'a controller that runs elsewhere')
    .option('--json', 'print JSON')
    .addHelpText('after', '\nExamples:\n  tidewright unpin orders\n  tidewright unpin --all')
    .action(async (fleet: string | undefined, _flags: unknown, command: Command) => {
      const { unpinFleets } = await import('../pins.ts');
      await unpinFleets(fleet, command.optsWithGlobals());
    });
}
