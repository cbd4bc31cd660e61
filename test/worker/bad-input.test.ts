import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, expectTypeOf, it, vi } from 'vitest';
import { z } from 'zod';
import { decodeBody } from '../../src/worker/body.ts';
import { type ConsumeOptions, consume, enqueue, enqueueMany, RetryAfter } from '../../src/worker.ts';
import { tempDir } from '../support/temp-dir.ts';
import { MemoryBroker } from './memory-broker.ts';

const newQueue = () => ({ type: 'sqlite' as const, path: join(tempDir(), 'jobs.db') });

describe('options', () => {
  it.each([
    [{ concurrency: 0, lease: 30 }, /concurrency: must be a whole number[\s\S]*lease: 30 has no unit/],
    [{ concurency: 4 }, /concurency/],
    [{ handle: undefined }, /handle: must be a function/],
    [{ schema: { parse() {} } }, /schema: must be a Standard Schema/],
    [{ order: 'single', concurrency: 2 }, /concurrency: must be 1/],
    [{ queue: { type: 'bullmq' } }, /queue.type must be one of .*sqlite/],
    [{ queue: undefined }, /queue.type must be one of/],
    [{ queue: { type: 'sqlite' } }, /path: must be text/],
    [{ report: { url: 'http://127.0.0.1:1' } }, /Set TIDEWRIGHT_FLEET/],
  ])('refuses %j before it opens anything', async (wrong, message) => {
    const queue = newQueue();
    await expect(consume({ queue, handle() {}, ...wrong } as ConsumeOptions)).rejects.toThrow(message);
    expect(existsSync(queue.path)).toBe(false);
  });

  it('enqueues none of a batch that has a wrong job', async () => {
    const queue = newQueue();
    await expect(enqueueMany(queue, [{ body: 1 }, { body: 2, delay: '5' }])).rejects.toThrow(
      '1.delay: 5 has no unit',
    );
    await expect(enqueueMany(queue, [{ body: 1 }, { body: undefined }])).rejects.toThrow(
      'must be JSON or bytes',
    );
    expect(await enqueue(queue, 'first')).toBe('1');
  });
});

describe('bodies', () => {
  it("gives the handler the schema's output, with its type", async () => {
    const queue = newQueue();
    await enqueue(queue, { id: '7' });
    const bodies: unknown[] = [];
    const worker = await consume({
      queue,
      schema: z.object({ id: z.coerce.number().refine(async (id) => id > 0) }),
      handle({ body }) {
        expectTypeOf(body).toEqualTypeOf<{ id: number }>();
        bodies.push(body);
      },
    });
    await expect.poll(() => bodies).toEqual([{ id: 7 }]);
    await worker.drain();
  });

  it("gives another producer's plain text as it is, and dead-letters broken JSON without quoting it", async () => {
    const queue = newQueue();
    const sent = ['order-7', '', '{"id":7}', '{"card": hunter2}'];
    await enqueueMany(
      queue,
      sent.map((text) => ({ body: Buffer.from(text) })),
    );
    const bodies: unknown[] = [];
    const messages: string[] = [];
    const worker = await consume({
      queue,
      handle: ({ body }) => bodies.push(body),
      onEvent: ({ message }) => messages.push(message),
    });
    await expect.poll(() => messages).toEqual([expect.stringMatching(/job 4 is dead-lettered.*not JSON/)]);
    await worker.drain();
    expect(bodies).toEqual(['order-7', '', { id: 7 }]);
    expect(messages.join()).not.toContain('hunter2');
  });

  it('refuses plain text when JSON is asked for', () => {
    expect(() => decodeBody('order-7', 'json')).toThrow('not JSON');
  });

  it('reads JSON that was saved with a byte order mark', () => {
    expect(decodeBody(Buffer.from('\uFEFF{"id":7}\r\n'), 'json')).toEqual({ id: 7 });
  });

  it('refuses text that is not UTF-8, and does not guess', () => {
    expect(() => decodeBody(Buffer.from('café', 'latin1'), 'text')).toThrow("set format to 'bytes'");
  });
});

describe('handlers', () => {
  it('survives whatever is thrown, and stores a short error with no password', async () => {
    const circular: Record<string, unknown> = {};
    circular.self = circular;
    const revoked = Proxy.revocable({}, {});
    revoked.revoke();
    const leak = new Error(`postgres://app:hunter2@db failed ${'!'.repeat(5000)}`);
    const thrown = [undefined, null, 'text', 7n, Symbol('s'), circular, { toJSON() {} }, revoked.proxy, leak];
    const broker = new MemoryBroker();
    for (const index of thrown.keys()) broker.add(index);
    broker.add('fine');
    await broker.start({
      maxAttempts: 1,
      breaker: false,
      handle({ body }) {
        if (body !== 'fine') throw thrown[body as number];
      },
    });
    expect([broker.dead.length, broker.done]).toEqual([thrown.length, ['fine']]);
    expect(broker.dead.at(-1)?.error).toMatch(/^postgres:\/\/\*\*\*@db failed !{1900,1990}$/);
  });

  it('survives a listener that throws', async () => {
    const log = vi.spyOn(console, 'error').mockImplementation(() => {});
    const broker = new MemoryBroker();
    broker.addMany(2);
    const fail = (): never => {
      throw new Error('broken');
    };
    await broker.start({ maxAttempts: 1, handle: fail, onEvent: fail });
    expect([broker.dead.length, log.mock.calls.length]).toEqual([2, 2]);
    log.mockRestore();
  });

  it('triples the delay of each retry up to the most, with jitter', async () => {
    const broker = new MemoryBroker();
    broker.add('job');
    await broker.start({
      maxAttempts: 7,
      backoff: { max: '10s' },
      handle: () => Promise.reject(new Error('no')),
    });
    await broker.clock.advance(60_000);
    const shares = [1, 3, 9, 10, 10, 10].map(
      (full, retry) => (broker.retryDelaysMs[retry] ?? 0) / (full * 1000),
    );
    expect(shares.filter((share) => share >= 0.5 && share <= 1)).toHaveLength(6);
    expect(new Set(shares).size).toBe(6);
  });

  it('bounds the attempts of a handler that always asks for a retry', async () => {
    const broker = new MemoryBroker();
    broker.add('job');
    await broker.start({ maxAttempts: 3, handle: () => Promise.reject(new RetryAfter('90s')) });
    await broker.clock.advance(180_000);
    expect([broker.retryDelaysMs, broker.dead.length]).toEqual([[90_000, 90_000], 1]);
  });
});

describe('a broker that is down', () => {
  it('is tried again with backoff, said once, and shown in readiness', async () => {
    const broker = new MemoryBroker();
    let refused = 0;
    const worker = await broker.start({ handle() {} }, (usual) => ({
      async fetch(count, waitMs) {
        if (broker.clock.monotonicMs() >= 60_000) return usual.fetch(count, waitMs);
        refused++;
        throw new Error('redis://:hunter2@cache refused');
      },
    }));
    await broker.clock.advance(59_000);
    const problem = 'cannot fetch jobs: redis://***@cache refused';
    expect(worker.health()).toMatchObject({ ready: false, live: true, problem });
    expect(refused).toBeLessThan(40);
    expect(broker.events).toHaveLength(1);
    await broker.clock.advance(3000);
    expect(worker.health()).toEqual({ state: 'working', ready: true, live: true, busy: 0 });
  });

  it('shows in readiness when it has only gone silent', async () => {
    const broker = new MemoryBroker();
    const worker = await broker.start({ handle() {} }, () => ({ fetch: () => new Promise(() => {}) }));
    await broker.clock.advance(16_000);
    expect(worker.health()).toMatchObject({ ready: false, problem: 'the broker does not answer' });
  });
});
