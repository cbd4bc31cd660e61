import { type ChildProcess, spawn } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';

export const LOOPBACK = '127.0.0.1';
const READY_WITHIN_MS = 300_000;
const STOP_WITHIN_MS = 15_000;

export interface ServerSpec {
  command: string;
  args: string[];
  /** From `serverDir()`. It is the working folder, holds the log, and is removed by `close`. */
  dir: string;
  env?: NodeJS.ProcessEnv;
  uid?: number;
  gid?: number;
  stopSignal?: NodeJS.Signals;
  /** Polled until it gives true. A rejection counts as false. */
  isReady(log: string): boolean | Promise<boolean>;
}

export interface ServerProcess {
  /** Starts it again after `stop`, on the same port and data. */
  start(): Promise<void>;
  stop(signal?: NodeJS.Signals): Promise<void>;
  /** Stops it for good and removes its data. */
  close(): Promise<void>;
}

export function serverDir(name: string): string {
  return mkdtempSync(join(tmpdir(), `tidewright-${name}-`));
}

/** Below the kernel's ephemeral range, so that no outgoing connection takes it while its server restarts. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(10_000, 32_000);
    const listener = createServer().listen(port, LOOPBACK);
    const free = await once(listener, 'listening').then(
      () => true,
      () => false,
    );
    await new Promise((resolve) => listener.close(resolve));
    if (free) return port;
  }
}

export async function acceptsConnections(port: number): Promise<boolean> {
  const socket = connect(port, LOOPBACK);
  await once(socket, 'connect').finally(() => socket.destroy());
  return true;
}

const isRunning = (child: ChildProcess): boolean => child.exitCode === null && child.signalCode === null;

/** Runs a server as a child process, and resolves when it is ready. */
export async function startServer(spec: ServerSpec): Promise<ServerProcess> {
  const logPath = join(spec.dir, 'server.log');
  let child: ChildProcess;
  const killOnExit = (): void => void child.kill(spec.stopSignal);

  const stop = async (signal: NodeJS.Signals = spec.stopSignal ?? 'SIGTERM'): Promise<void> => {
    process.off('exit', killOnExit);
    if (!isRunning(child)) return;
    const exited = once(child, 'exit');
    const force = setTimeout(() => child.kill('SIGKILL'), STOP_WITHIN_MS);
    child.kill(signal);
    await exited;
    clearTimeout(force);
  };

  const start = async (): Promise<void> => {
    const log = openSync(logPath, 'w');
    const { dir: cwd, uid, gid } = spec;
    const env = { ...process.env, ...spec.env };
    child = spawn(spec.command, spec.args, { cwd, env, uid, gid, stdio: ['ignore', log, log] });
    closeSync(log);
    await once(child, 'spawn');
    process.on('exit', killOnExit);
    const deadlineMs = Date.now() + READY_WITHIN_MS;
    while (isRunning(child) && Date.now() < deadlineMs) {
      if (await (async () => spec.isReady(readFileSync(logPath, 'utf8')))().catch(() => false)) return;
      await delay(50);
    }
    await stop('SIGKILL');
    throw new Error(`${spec.command} did not become ready:\n${readFileSync(logPath, 'utf8').slice(-4000)}`);
  };

  await start();
  return {
    start,
    stop,
    async close() {
      await stop();
      rmSync(spec.dir, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
