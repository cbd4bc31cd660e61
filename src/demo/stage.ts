import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { autoscale, type Event, type FleetInput, type FleetStatus } from '../index.ts';
import { type QueueRecords, readQueueRecords } from '../queues/sqlite/records.ts';
import { systemClock } from '../time/system-clock.ts';
import { openProducer } from '../worker.ts';
import type { Scenario } from './scenario.ts';
import { WorkerMeter, type WorkerUse } from './worker-meter.ts';

const WORKER_PROGRAM = fileURLToPath(new URL('order-worker.js', import.meta.url));
const DRAIN_MARGIN_SECONDS = 15;

/** A queue, a controller and its workers, in a temporary folder. */
export interface Stage {
  addOrders(count: number): Promise<void>;
  /** Orders that the queue has accepted. */
  readonly enqueued: number;
  status(): FleetStatus;
  /** Drains the workers, reads what became of the orders, and removes the folder. */
  close(): Promise<{ records: QueueRecords; workers: WorkerUse }>;
}

const inSeconds = (seconds: number): string => `${seconds}s`;

/** The controller is told nothing of the load or of the job time: it has to measure them. */
function fleetFor(scenario: Scenario, queuePath: string): FleetInput {
  const { concurrency, jobTime, finishWithin, attainment, min, max } = scenario;
  return {
    queue: { type: 'sqlite', path: queuePath },
    workers: {
      type: 'process',
      command: [process.execPath, WORKER_PROGRAM, queuePath, concurrency, jobTime * 1000, process.pid],
      concurrency,
      drainTimeout: inSeconds(jobTime + DRAIN_MARGIN_SECONDS),
    },
    finishWithin: inSeconds(finishWithin),
    attainment,
    min,
    max,
  };
}

export async function openStage(scenario: Scenario, log: (event: Event) => void): Promise<Stage> {
  const folder = mkdtempSync(join(tmpdir(), 'tidewright-demo-'));
  const path = join(folder, 'orders.db');
  const meter = new WorkerMeter(systemClock, path);
  const clear = (): void => {
    meter.close();
    rmSync(folder, { recursive: true, force: true });
  };
  try {
    const producer = await openProducer({ type: 'sqlite', path });
    const autoscaler = await autoscale({
      fleets: { orders: fleetFor(scenario, path) },
      interval: inSeconds(scenario.interval),
      stateDir: join(folder, 'state'),
      log,
    });
    let enqueued = 0;
    return {
      async addOrders(count) {
        const orders = Array.from({ length: count }, (_, at) => ({ body: { order: enqueued + at + 1 } }));
        await producer.enqueueMany(orders);
        enqueued += count;
      },
      get enqueued() {
        return enqueued;
      },
      status: () => autoscaler.status().fleets.orders as FleetStatus,
      async close() {
        try {
          await autoscaler.stop();
          await producer.close();
          return { records: readQueueRecords({ path }), workers: meter.use };
        } finally {
          clear();
        }
      },
    };
  } catch (error) {
    clear();
    throw error;
  }
}
