// A worker whose every job is one call to a service. A job that is marked as poison always fails.
import { consume } from 'tidewright/worker';

const [path, serviceUrl, concurrency] = process.argv.slice(2);

const worker = await consume({
  queue: { type: 'sqlite', path },
  concurrency: Number(concurrency),
  maxAttempts: Number(process.env.MAX_ATTEMPTS ?? 50),
  breaker: false,
  async handle({ body }) {
    if (body.poison) throw new Error(body.poison);
    const response = await fetch(serviceUrl);
    await response.arrayBuffer();
    if (!response.ok) throw new Error(`the service answered ${response.status}`);
  },
});
await worker.drainOnSignals();
