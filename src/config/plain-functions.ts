import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import type { Finding } from '../contracts/finding.ts';
import type { QueueType, Reading } from '../contracts/probe.ts';
import type { Target, TargetContext, TargetObservation, TargetType } from '../contracts/target.ts';
import { text } from '../settings/scalars.ts';
import { describeError } from '../settings/secrets.ts';

type Awaitable<Value> = Value | Promise<Value>;

/** Gives a reading, or just the number of waiting jobs. */
export type ReadQueue = (signal: AbortSignal) => Awaitable<Reading | number>;

export interface WorkerFunctions {
  /** Sets the number of workers. It may be called twice with one count. */
  scaleTo(count: number): unknown;
  /** Gives the workers that exist now, or just the number that are ready. */
  observe?(): Awaitable<number | (Pick<TargetObservation, 'ready'> & Partial<TargetObservation>)>;
}

const count = z.number().nonnegative();
const readingSchema = z.looseObject({
  waiting: count,
  ...Object.fromEntries(
    ['oldestAge', 'inFlight', 'abandoned', 'delayed', 'arrived', 'completed', 'failed'].map((field) => [
      field,
      count.optional(),
    ]),
  ),
});
const observationSchema = z.looseObject({
  ready: count.int(),
  starting: count.int().default(0),
  draining: count.int().default(0),
});

function checked<Schema extends z.ZodObject>(
  schema: Schema,
  given: unknown,
  mainField: string,
  who: string,
): z.output<Schema> {
  const result = schema.safeParse(typeof given === 'object' ? given : { [mainField]: given });
  if (result.success) return result.data;
  const field = String(result.error.issues[0]?.path[0] ?? mainField);
  throw new Error(
    `${who} gave no usable "${field}". Return a number of zero or more, or an object such as { ${mainField}: 3 }`,
  );
}

/** A queue type for one user's function. */
export function functionQueue(read: ReadQueue): QueueType {
  return {
    type: 'function',
    schema: z.strictObject({ type: z.literal('function'), name: text.optional() }),
    abilities: { age: true, counters: 'live' },
    label: ({ name }) => (name ? `function ${name}` : 'a function'),
    openProbe: async () => ({
      read: async (signal) => checked(readingSchema, await read(signal), 'waiting', 'the queue function'),
      close: async () => {},
    }),
  };
}

/** What is known of a fleet that cannot be observed. */
export interface UnseenFleet {
  max: number;
  /** The workers that the last reading shows to be busy. */
  busyWorkers(): number;
}

const savedSchema = z.object({ format: z.literal(1), workers: count.int() });
const SAVED_FILE = 'last-set.json';

function readSavedCount(stateDir: string): number | undefined {
  try {
    return savedSchema.parse(JSON.parse(readFileSync(join(stateDir, SAVED_FILE), 'utf8'))).workers;
  } catch {
    return undefined;
  }
}

function saveCount(stateDir: string, workers: number): Finding[] {
  const path = join(stateDir, SAVED_FILE);
  try {
    mkdirSync(stateDir, { recursive: true });
    writeFileSync(`${path}.new`, JSON.stringify({ format: 1, workers }));
    renameSync(`${path}.new`, path);
    return [];
  } catch (error) {
    const message = `The fleet's size cannot be saved, so a restart will forget it: ${describeError(error)}`;
    return [{ code: 'size-not-saved', message, fix: 'Make stateDir writable, or give workers.observe.' }];
  }
}

/** Takes the fleet to be what was last set, by this controller or the one before it. */
function unseenTarget(functions: WorkerFunctions, fleet: UnseenFleet, context: TargetContext): Target {
  const saved = readSavedCount(context.stateDir);
  let known = saved !== undefined;
  /** When each worker is ready, earliest first. */
  let readyAtMs: number[] = Array(Math.min(saved ?? 0, fleet.max)).fill(Number.NEGATIVE_INFINITY);
  let mustRestate = readyAtMs.length > 0 && !context.readOnly;
  let problems: Finding[] = [];

  const set = async (workers: number): Promise<void> => {
    await functions.scaleTo(workers);
    const newReadyAtMs = context.clock.monotonicMs() + (context.startupSeconds ?? 0) * 1000;
    readyAtMs = Array.from({ length: workers }, (_, index) => readyAtMs[index] ?? newReadyAtMs);
    known = true;
    mustRestate = false;
    problems = saveCount(context.stateDir, workers);
  };

  return {
    async observe() {
      // The workers may have ended with the last controller. If they did not, this changes nothing.
      if (mustRestate) await set(readyAtMs.length);
      const ready = readyAtMs.filter((atMs) => atMs <= context.clock.monotonicMs()).length;
      return {
        ready,
        starting: readyAtMs.length - ready,
        draining: 0,
        ...(problems.length > 0 && { problems }),
      };
    },
    async scaleTo(workers) {
      if (context.readOnly) return;
      if (known) return set(workers);
      // Zero was only an assumption, so what looks like growth must not stop workers that are seen to be busy.
      if (workers > 0) await set(Math.max(workers, Math.min(fleet.max, fleet.busyWorkers())));
    },
    close: async () => {},
  };
}

/** A target type for one user's functions. */
export function functionTarget(functions: WorkerFunctions, fleet: UnseenFleet): TargetType {
  return {
    type: 'function',
    schema: z.strictObject({ type: z.literal('function') }),
    abilities: { victimChoice: 'none' },
    label: () => 'a function',
    async open(_settings, context) {
      if (!functions.observe) return unseenTarget(functions, fleet, context);
      return {
        observe: async () =>
          checked(observationSchema, await functions.observe?.(), 'ready', 'workers.observe'),
        async scaleTo(workers) {
          if (!context.readOnly) await functions.scaleTo(workers);
        },
        close: async () => {},
      };
    },
  };
}
