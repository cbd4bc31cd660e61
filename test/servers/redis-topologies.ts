import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { type RedisServer, startRedis } from './redis.ts';
import { connectRedis } from './redis-client.ts';
import { freePort, LOOPBACK, serverDir, startServer } from './server-process.ts';

const SLOTS = 16_384;
const SETTLED_WITHIN_MS = 60_000;

export interface SentinelGroup {
  master: RedisServer;
  replica: RedisServer;
  /** The sentinel's, with no password in it. */
  url: string;
  masterName: string;
  close(): Promise<void>;
}

export interface RedisCluster {
  nodes: RedisServer[];
  close(): Promise<void>;
}

async function waitUntil(what: string, isSo: () => Promise<boolean>): Promise<void> {
  const deadlineMs = Date.now() + SETTLED_WITHIN_MS;
  while (!(await isSo())) {
    if (Date.now() > deadlineMs) throw new Error(`timed out waiting until ${what}`);
    await delay(50);
  }
}

/** A master, its replica and one sentinel, which fails over a second after the master stops. */
export async function startSentinelGroup(passwords: {
  server: string;
  sentinel: string;
}): Promise<SentinelGroup> {
  const common = ['--requirepass', passwords.server, '--masterauth', passwords.server];
  const master = await startRedis({ args: [...common, '--repl-diskless-sync-delay', '0'] });
  const replica = await startRedis({ args: [...common, '--replicaof', LOOPBACK, String(master.port)] });
  const replicaClient = connectRedis(`redis://:${passwords.server}@${LOOPBACK}:${replica.port}`);
  await waitUntil('the replica is in step', async () =>
    (await replicaClient.info()).includes('link_status:up'),
  );
  replicaClient.disconnect();

  const [dir, port, masterName] = [serverDir('sentinel'), await freePort(), 'main'];
  const config = [
    `bind ${LOOPBACK}`,
    `port ${port}`,
    `requirepass ${passwords.sentinel}`,
    `sentinel monitor ${masterName} ${LOOPBACK} ${master.port} 1`,
    `sentinel auth-pass ${masterName} ${passwords.server}`,
    `sentinel down-after-milliseconds ${masterName} 1000`,
    `sentinel failover-timeout ${masterName} 3000`,
  ];
  writeFileSync(join(dir, 'sentinel.conf'), config.join('\n'));
  const sentinel = await startServer({
    command: 'redis-server',
    args: [join(dir, 'sentinel.conf'), '--sentinel'],
    dir,
    isReady: (log) => log.includes('+slave slave'),
  });
  return {
    master,
    replica,
    masterName,
    url: `redis://${LOOPBACK}:${port}`,
    close: async () => void (await Promise.all([sentinel.close(), master.close(), replica.close()])),
  };
}

/** Three masters that share the slots evenly. */
export async function startRedisCluster(): Promise<RedisCluster> {
  const members = [];
  for (let index = 0; index < 3; index++) {
    const busPort = String(await freePort());
    const server = await startRedis({ args: ['--cluster-enabled', 'yes', '--cluster-port', busPort] });
    const client = connectRedis(server.url);
    const [first, end] = [Math.floor((SLOTS * index) / 3), Math.floor((SLOTS * (index + 1)) / 3)];
    await client.call('CLUSTER', 'ADDSLOTSRANGE', first, end - 1);
    await client.call('CLUSTER', 'SET-CONFIG-EPOCH', index + 1);
    for (const other of members)
      await client.call('CLUSTER', 'MEET', LOOPBACK, other.server.port, other.busPort);
    members.push({ server, client, busPort });
  }
  for (const { client } of members) {
    await waitUntil('the cluster has formed', async () =>
      (await client.cluster('INFO')).includes('cluster_state:ok'),
    );
    client.disconnect();
  }
  const nodes = members.map(({ server }) => server);
  return { nodes, close: async () => void (await Promise.all(nodes.map((node) => node.close()))) };
}
