import { execFileSync } from 'node:child_process';
import { chownSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { installDebian } from './install.ts';
import { freePort, LOOPBACK, type ServerProcess, serverDir, startServer } from './server-process.ts';

const VERSIONS_DIR = '/usr/lib/postgresql';
const NOBODY = 65_534;

export interface PostgresServer extends ServerProcess {
  url: string;
  port: number;
  dataDir: string;
}

/** `settings` are server parameters, such as `{ max_connections: 50 }`. */
export async function startPostgres(settings: Record<string, string | number> = {}): Promise<PostgresServer> {
  installDebian('postgresql');
  const binDir = join(VERSIONS_DIR, String(Math.max(...readdirSync(VERSIONS_DIR).map(Number))), 'bin');
  const dir = serverDir('postgres');
  const dataDir = join(dir, 'data');
  // PostgreSQL refuses to run as root.
  const user = process.getuid?.() === 0 ? { uid: NOBODY, gid: NOBODY } : undefined;
  if (user) chownSync(dir, user.uid, user.gid);
  const initArgs = ['-D', dataDir, '-U', 'postgres', '-A', 'trust', '-E', 'UTF8', '--locale=C', '--no-sync'];
  execFileSync(join(binDir, 'initdb'), initArgs, { cwd: dir, ...user });
  const port = await freePort();
  const parameters = Object.entries({ fsync: 'off', ...settings }).map(([key, value]) => `--${key}=${value}`);
  const server = await startServer({
    command: join(binDir, 'postgres'),
    args: ['-D', dataDir, '-h', LOOPBACK, '-p', String(port), '-k', '', ...parameters],
    dir,
    ...user,
    // On SIGTERM it would wait for its clients.
    stopSignal: 'SIGINT',
    isReady: (log) => log.includes('ready to accept connections'),
  });
  return { ...server, port, dataDir, url: `postgres://postgres@${LOOPBACK}:${port}/postgres` };
}
