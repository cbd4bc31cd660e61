import type { Command } from 'commander';

export function addExplainCommand(program: Command): void {
  program
    .command('explain')
    .description('say why a fleet scaled, or did not, now or at a past moment')
    .argument('<fleet>', "the fleet's name")
    .option('--at <time>', 'a moment such as 03:12, 10m ago or 2026-03-01T03:12:00Z (default: now)')
    // The rest of a time that was typed without quotes.
    .allowExcessArguments()
    .option('--url <url>', 'a controller that runs elsewhere; its token is read from TIDEWRIGHT_TOKEN')
    .option('--json', 'print JSON')
    .addHelpText(
      'after',
      '\nExamples:\n  tidewright explain orders\n  tidewright explain orders --at 03:12\n  tidewright explain orders --at 10m ago --json',
    )
    .action(async (fleet: string, _flags: unknown, command: Command) => {
      const { runExplain } = await import('../explain.ts');
      await runExplain(fleet, command.args.slice(1), command.optsWithGlobals());
    });
}
