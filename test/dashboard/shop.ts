import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { openProducer } from '../../src/worker.ts';
import { startHttpService } from '../support/http-service.ts';
import { type RunningController, startController, writeConfig } from '../support/running-controller.ts';

const WORKER_PROGRAM = fileURLToPath(new URL('worker.mjs', import.meta.url));
const CONCURRENCY = 8;
const FEED_EVERY_MS = 100;

/** The service behind the workers. Changing these changes how it answers. */
export interface Dependency {
  callMs: number;
  /** Calls at once, past which it answers 503. */
  capacity: number;
}

export interface Shop {
  controller: RunningController;
  dependency: Dependency;
  add(fleet: string, count: number, body?: object): Promise<void>;
  /** Keeps jobs coming until it is closed. */
  feed(fleet: string, perSecond: number): void;
  close(): Promise<void>;
}

type FleetKeys = Record<string, unknown> & { env?: Record<string, string> };

/** The built controller, with real worker processes on embedded queues, and an HTTP service behind them. */
export async function openShop(
  dir: string,
  fleets: Record<string, FleetKeys>,
  top: { server?: { token: string } } & Record<string, unknown> = {},
): Promise<Shop> {
  const dependency = { callMs: 200, capacity: Infinity };
  let calls = 0;
  const service = await startHttpService((_request, response) => {
    const status = calls < dependency.capacity ? 200 : 503;
    calls += Number(status === 200);
    const answer = (): void => {
      calls -= Number(status === 200);
      response.writeHead(status).end();
    };
    setTimeout(answer, status === 200 ? dependency.callMs : 20);
  });
  const queueOf = (fleet: string) => ({ type: 'sqlite' as const, path: join(dir, `${fleet}.db`) });
  const producers = new Map(
    await Promise.all(
      Object.keys(fleets).map(async (name) => [name, await openProducer(queueOf(name))] as const),
    ),
  );
  const configured = Object.entries(fleets).map(([name, { env, ...keys }]) => {
    const command = [process.execPath, WORKER_PROGRAM, queueOf(name).path, service.url, CONCURRENCY];
    const workers = { type: 'process', command, concurrency: CONCURRENCY, drainTimeout: '10s', env };
    return [name, { queue: { type: 'sqlite', path: `${name}.db` }, workers, ...keys }];
  });
  writeConfig(dir, { interval: '500ms', fleets: Object.fromEntries(configured), ...top });
  const controller = await startController(dir, { token: top.server?.token });

  const feeds: NodeJS.Timeout[] = [];
  const adding = new Set<Promise<unknown>>();
  const add: Shop['add'] = async (fleet, count, body = {}) => {
    const added = Promise.resolve(
      producers.get(fleet)?.enqueueMany(Array.from({ length: count }, () => ({ body }))),
    );
    adding.add(added);
    await added.finally(() => adding.delete(added));
  };
  return {
    controller,
    dependency,
    add,
    feed(fleet, perSecond) {
      feeds.push(
        setInterval(() => void add(fleet, Math.round((perSecond * FEED_EVERY_MS) / 1000)), FEED_EVERY_MS),
      );
    },
    async close() {
      for (const feed of feeds) clearInterval(feed);
      await Promise.all([controller.stop(), ...adding]);
      await Promise.all([service.stop(), ...[...producers.values()].map((producer) => producer.close())]);
    },
  };
}
