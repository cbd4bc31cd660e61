import type { Redis } from 'ioredis';
import { expect, onTestFinished } from 'vitest';
import { createAdapterContext } from '../../src/connections/adapter-context.ts';
import type { Finding } from '../../src/contracts/finding.ts';
import type { FoundQueue, Probe, QueueType } from '../../src/contracts/probe.ts';
import { FakeClock } from '../../src/time/fake-clock.ts';
import { createDocumentedUser } from '../servers/redis-acl.ts';
import { openProbe } from './probe-conformance.ts';

const signal = new AbortController().signal;

export async function findingsOf(probe: Probe): Promise<Finding[] | undefined> {
  return (await probe.inspect?.(signal))?.findings;
}

export async function discover(queueType: QueueType, url: string): Promise<FoundQueue[] | undefined> {
  return queueType.discovery?.find(url, createAdapterContext(), signal);
}

/** A probe whose clock starts at the real time and then moves only when told to. */
export async function openProbeWithClock(
  queueType: QueueType,
  settings: Record<string, unknown>,
): Promise<{ probe: Probe; clock: FakeClock }> {
  const clock = new FakeClock(Date.now());
  const probe = await queueType.openProbe(queueType.schema.parse(settings), {
    ...createAdapterContext(),
    clock,
  });
  onTestFinished(() => probe.close());
  return { probe, clock };
}

/** How many bytes the server sends while `work` runs. */
export async function bytesSentDuring(admin: Redis, work: () => Promise<unknown>): Promise<number> {
  const sent = async (): Promise<number> =>
    Number(/total_net_output_bytes:(\d+)/.exec(await admin.info('stats'))?.[1]);
  const before = await sent();
  await work();
  return (await sent()) - before;
}

/** A probe that logs in with the rules on its type's page, once each of them has proved to be needed. */
export async function openLeastPrivilegedProbe(
  admin: Redis,
  queueType: QueueType,
  settings: Record<string, unknown>,
): Promise<Probe> {
  const { commands, ...login } = await createDocumentedUser(admin, queueType.type);
  const probe = await openProbe(queueType, { ...settings, ...login });
  for (const command of commands) {
    await admin.acl('SETUSER', login.username, `-${command}`);
    expect(await findingsOf(probe)).toMatchObject([
      { code: 'missing-permission', fix: expect.stringContaining(`+${command} `) },
    ]);
    await admin.acl('SETUSER', login.username, `+${command}`);
  }
  return probe;
}
