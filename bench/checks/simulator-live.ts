import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import type { Outcome } from '../../src/demo/outcome.ts';
import { realController } from '../../src/simulator/real-controller.ts';
import { run } from '../../src/simulator/run.ts';
import { SCENARIO_DEFAULTS } from '../../src/simulator/scenario.ts';
import { readTrace } from '../../src/traces/read-trace.ts';
import { agreement } from '../agreement.ts';
import type { Check } from '../check.ts';

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));
const FLEET = { jobTime: 0.5, concurrency: 4, finishWithin: 15, max: 20 };
const FLAGS = `--job-time ${FLEET.jobTime}s --concurrency ${FLEET.concurrency} --finish-within ${FLEET.finishWithin}s --max ${FLEET.max} --interval 1s`;
/** About what a Node worker takes to load and open the queue on an idle machine. */
const STARTUP_SECONDS = 0.5;
const COST_SHARE_MAX = 0.1;

export const check: Check = {
  about: 'compares the simulator with the demo on real processes; give a trace, and a speed (default: 10)',
  long: true,
  async run([path, speed = '10']) {
    if (path === undefined)
      return [{ text: 'name a trace: npm run bench -- simulator-live FILE', met: false }];
    const args = [CLI, 'demo', '--json', '--trace', path, '--speed', speed, ...FLAGS.split(' ')];
    const live: Outcome = JSON.parse((await promisify(execFile)(process.execPath, args)).stdout);
    const { trace } = await readTrace(path);
    const faster = (seconds: number): number => seconds / Number(speed);
    const { figures } = await run(
      {
        ...SCENARIO_DEFAULTS,
        ...FLEET,
        trace: {
          ...trace,
          starts: Array.from(trace.starts, faster),
          lengths: Array.from(trace.lengths, faster),
          seconds: faster(trace.seconds),
        },
        evenArrivals: true,
        jobSpread: 0,
        startup: STARTUP_SECONDS,
        startWith: 0,
        // The demo tells its controller no start-up time.
        controller: { ...SCENARIO_DEFAULTS.controller, interval: 1, policy: { startup: undefined } },
      },
      realController(),
    );
    return [agreement(`${live.jobs} jobs, simulated against live`, figures, live, COST_SHARE_MAX)];
  },
};
