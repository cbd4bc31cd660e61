import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { freePort, LOOPBACK } from './server-process.ts';

/** Stands between a client and a loopback server, to break the network between them. */
export interface TcpProxy {
  port: number;
  /** Drops every open connection. New ones work. */
  cut(): void;
  /** While frozen, connections stay open and nothing passes. */
  freeze(frozen: boolean): void;
  close(): Promise<void>;
}

export async function startTcpProxy(serverPort: number): Promise<TcpProxy> {
  const sockets = new Set<Socket>();
  let isFrozen = false;
  const relay = (from: Socket, to: Socket): void => {
    sockets.add(from);
    from.setNoDelay();
    from.on('data', (chunk) => to.write(chunk));
    from.on('error', () => to.destroy());
    from.on('close', () => {
      sockets.delete(from);
      to.end();
    });
    if (isFrozen) from.pause();
  };
  const port = await freePort();
  const listener = createServer((client) => {
    const server = connect(serverPort, LOOPBACK);
    relay(client, server);
    relay(server, client);
  }).listen(port, LOOPBACK);
  await once(listener, 'listening');
  const cut = (): void => {
    for (const socket of sockets) socket.destroy();
  };
  return {
    port,
    cut,
    freeze(frozen) {
      isFrozen = frozen;
      for (const socket of sockets) socket[frozen ? 'pause' : 'resume']();
    },
    async close() {
      cut();
      await new Promise((resolve) => listener.close(resolve));
    },
  };
}
