import type { Command } from 'commander';
import { type CommonFlags, printJson } from '../command.ts';

async function showStatus(fleet: string | undefined, flags: CommonFlags): Promise<void> {
  const [{ requireController, unknownFleet }, { statusText }] = await Promise.all([
    import('../find-controller.ts'),
    import('../status-text.ts'),
  ]);
  const status = await requireController(flags).status();
  if (fleet !== undefined) {
    const chosen = Object.entries(status.fleets).filter(([name]) => name === fleet);
    if (chosen.length === 0) throw unknownFleet(fleet, Object.keys(status.fleets));
    status.fleets = Object.fromEntries(chosen);
  }
  if (flags.json) printJson(status);
  else console.log(statusText(status));
}

export function addStatusCommand(program: Command): void {
  program
    .command('status')
    .description("show each fleet's queue, workers and latest decision")
    .argument('[fleet]', 'show only this fleet')
    .option('--url <url>', 'a controller that runs elsewhere; its token is read from TIDEWRIGHT_TOKEN')
    .option('--json', 'print JSON')
    .addHelpText(
      'after',
      '\nExamples:\n  tidewright status\n  tidewright status orders --url http://127.0.0.1:7733 --json',
    )
    .action((fleet: string | undefined, _flags: unknown, command: Command) =>
      showStatus(fleet, command.optsWithGlobals()),
    );
}
