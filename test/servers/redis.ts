import { join } from 'node:path';
import { installConda, installDebian } from './install.ts';
import { freePort, LOOPBACK, type ServerProcess, serverDir, startServer } from './server-process.ts';

export interface RedisServer extends ServerProcess {
  url: string;
  port: number;
}

export interface RedisOptions {
  flavour?: 'redis' | 'valkey';
  /** Keeps data over a restart. */
  persistent?: boolean;
  args?: string[];
}

function install(flavour: RedisOptions['flavour']): string {
  if (flavour === 'valkey') return join(installConda('valkey', 'valkey-server'), 'bin', 'valkey-server');
  installDebian('redis-server');
  return 'redis-server';
}

export async function startRedis({
  flavour,
  persistent,
  args = [],
}: RedisOptions = {}): Promise<RedisServer> {
  const command = install(flavour);
  const port = await freePort();
  const storage = ['--save', '', '--appendonly', persistent ? 'yes' : 'no'];
  const server = await startServer({
    command,
    args: ['--bind', LOOPBACK, '--port', String(port), ...storage, ...args],
    dir: serverDir('redis'),
    isReady: (log) => log.includes('Ready to accept connections'),
  });
  return { ...server, port, url: `redis://${LOOPBACK}:${port}` };
}
