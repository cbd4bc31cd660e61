import { setTimeout as delay } from 'node:timers/promises';
import { consume, once } from 'tidewright/worker';
import { z } from 'zod';
import { queue, shopPath } from './shop.mjs';

const shipOnce = once({ type: 'sqlite', path: shopPath, scope: 'ship' });

const worker = await consume({
  queue,
  concurrency: 4,
  schema: z.object({ id: z.string(), sku: z.string(), quantity: z.int().positive() }),
  async handle({ body: order, signal }) {
    // Stands for a call to a carrier. It may be repeated, so a real one would be sent order.id as its idempotency key.
    await delay(100, undefined, { signal });
    await shipOnce(order.id, (shop) => {
      shop.exec('CREATE TABLE IF NOT EXISTS shipments (order_id TEXT, sku TEXT, quantity INTEGER)');
      shop.prepare('INSERT INTO shipments VALUES (?, ?, ?)').run(order.id, order.sku, order.quantity);
    });
  },
});

await worker.drainOnSignals();
await shipOnce.close();
