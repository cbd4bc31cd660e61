// Places orders, sends every tenth twice as a retrying producer would, and adds one that is not an order.
import { enqueueMany } from 'tidewright/worker';
import { queue } from './shop.mjs';

const count = Number(process.argv[2] ?? 500);
const batch = Date.now().toString(36);
const orders = Array.from({ length: count }, (_, index) => ({
  id: `${batch}-${index}`,
  sku: 'tide-table',
  quantity: 1 + (index % 3),
}));
const bodies = [
  ...orders,
  ...orders.filter((_, index) => index % 10 === 0),
  { id: `${batch}-bad`, quantity: 'many' },
];

await enqueueMany(
  queue,
  bodies.map((body) => ({ body })),
);
console.log(`Placed ${count} orders in ${bodies.length} messages.`);
