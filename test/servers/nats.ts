import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installDebian } from './install.ts';
import { freePort, LOOPBACK, type ServerProcess, serverDir, startServer } from './server-process.ts';

export interface NatsServer extends ServerProcess {
  url: string;
  port: number;
}

/** A server with JetStream, whose streams outlive a restart. `config` is the text of a configuration file. */
export async function startNats(config = ''): Promise<NatsServer> {
  installDebian('nats-server');
  const dir = serverDir('nats');
  const port = await freePort();
  writeFileSync(join(dir, 'nats.conf'), `listen: "${LOOPBACK}:${port}"\n${config}\n`);
  const server = await startServer({
    command: '/usr/sbin/nats-server',
    args: ['-c', 'nats.conf', '-js', '-sd', dir],
    dir,
    // An orderly shutdown, which writes out the consumers' state.
    stopSignal: 'SIGINT',
    isReady: (log) => log.includes('Server is ready'),
  });
  return { ...server, port, url: `nats://${LOOPBACK}:${port}` };
}
