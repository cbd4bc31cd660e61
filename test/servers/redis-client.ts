import { Redis } from 'ioredis';

/** A test's own client. It waits out a restart of the server. */
export function connectRedis(url: string): Redis {
  const client = new Redis(url, { protocol: 2, retryStrategy: () => 20, maxRetriesPerRequest: null });
  return client.on('error', () => undefined);
}

/** How often each command that can write has run. A reader leaves this unchanged. */
export async function countWrites(client: Redis): Promise<Record<string, number>> {
  const writers = new Set([...((await client.acl('CAT', 'write')) as string[]), 'eval', 'evalsha']);
  const calls = [...(await client.info('commandstats')).matchAll(/cmdstat_([^:]+):calls=(\d+)/g)];
  return Object.fromEntries(
    calls.filter(([, name = '']) => writers.has(name)).map(([, name, count]) => [name, Number(count)]),
  );
}

/** Every matching key with its serialized value. */
export async function dumpKeys(client: Redis, pattern = '*'): Promise<Record<string, string | undefined>> {
  const keys = await client.keys(pattern);
  return Object.fromEntries(
    await Promise.all(keys.map(async (key) => [key, (await client.dumpBuffer(key))?.toString('base64')])),
  );
}
