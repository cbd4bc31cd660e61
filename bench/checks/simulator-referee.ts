import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { createPolicy } from '../../src/policy/index.ts';
import { HPA_SECONDS } from '../../src/simulator/peers/hpa.ts';
import { keda } from '../../src/simulator/peers/keda.ts';
import { workerPerTenJobs } from '../../src/simulator/peers/rules.ts';
import { realController } from '../../src/simulator/real-controller.ts';
import { type MakeScaler, run } from '../../src/simulator/run.ts';
import { SCENARIO_DEFAULTS, type Scenario } from '../../src/simulator/scenario.ts';
import { agreement } from '../agreement.ts';
import type { Check, Result } from '../check.ts';

const COST_SHARE_MAX = 0.05;

/** The referee's account of a load and a fleet. Times are seconds. */
interface Theirs extends Pick<Scenario, 'finishWithin' | 'jobTime' | 'concurrency' | 'startup' | 'max'> {
  name: string;
  arrivals: Float64Array;
  durations: Float64Array;
  seconds: number;
  scoreFrom: number;
  initial: number;
  workSeconds: number;
}

/** The very same jobs, so that what differs is the simulation. */
function sameScenario(theirs: Theirs): Scenario {
  const { arrivals, durations, seconds, finishWithin, jobTime, concurrency, startup, max } = theirs;
  const jobs = arrivals.length;
  return {
    ...SCENARIO_DEFAULTS,
    ...{ finishWithin, jobTime, concurrency, startup, max },
    trace: {
      starts: arrivals,
      lengths: new Uint8Array(jobs),
      counts: new Uint8Array(jobs).fill(1),
      jobs,
      seconds,
    },
    jobSpread() {
      let job = 0;
      return () => durations[job++] as number;
    },
    startWith: theirs.initial,
    warmUp: theirs.scoreFrom,
    idleFirst: true,
  };
}

/** A rule with no memory of the load, which shows whether the two worlds agree apart from any policy. */
function perTenJobs(max: number) {
  let workers = 0;
  return {
    decide({ at, queue }: { at: number; queue: { waiting: number } }) {
      if (at % HPA_SECONDS === 0) workers = Math.min(max, Math.ceil(queue.waiting / 10));
      return { workers };
    },
  };
}

export const check: Check = {
  about:
    "compares the simulator with an independent one; give that one's folder, then seconds,arrivals files",
  long: true,
  async run([folder, ...traces]) {
    if (folder === undefined || traces.length === 0) {
      return [{ text: 'name both: npm run bench -- simulator-referee FOLDER TRACE...', met: false }];
    }
    const load = (file: string) => import(pathToFileURL(resolve(folder, file)).href);
    const [scenarios, world, peers] = await Promise.all(['scenario.mjs', 'world.mjs', 'peers.mjs'].map(load));
    const results: Result[] = [];
    for (const path of traces) {
      for (const [name, profile] of Object.entries(scenarios.PROFILES)) {
        const theirs: Theirs = scenarios.buildScenario(scenarios.readTrace(path), name, profile);
        const compare = async (who: string, scaler: MakeScaler, policy: unknown): Promise<Result> => {
          const { attainment, cost } = world.run(theirs, policy);
          const { figures } = await run(sameScenario(theirs), scaler);
          const other = { attainment, workerSeconds: cost * theirs.workSeconds };
          return agreement(`${theirs.name}, ${who}`, figures, other, COST_SHARE_MAX);
        };
        const ofKeda = await compare('KEDA', keda(), peers.kedaDefault(theirs));
        results.push(
          await compare('Tidewright', realController(), createPolicy(scenarios.policyOptions(theirs))),
          await compare('a worker per ten jobs', workerPerTenJobs, perTenJobs(theirs.max)),
          // The two models of KEDA open differently and poll at different times, so this is only reported.
          { text: ofKeda.text.replace(/ \(goal.*/, '') },
        );
      }
    }
    return results;
  },
};
