import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import { createServer as createTlsServer, type ServerOptions } from 'node:https';
import { freePort, LOOPBACK } from '../servers/server-process.ts';

export interface HttpService {
  url: string;
  port: number;
  start(): Promise<void>;
  stop(): Promise<void>;
}

/** A loopback server that can be stopped, and started again on the same port. */
export async function startHttpService(listener: RequestListener, tls?: ServerOptions): Promise<HttpService> {
  const port = await freePort();
  const server = tls ? createTlsServer(tls, listener) : createServer(listener);
  const start = async (): Promise<void> => {
    await once(server.listen(port, LOOPBACK), 'listening');
  };
  await start();
  return {
    url: `${tls ? 'https' : 'http'}://${LOOPBACK}:${port}`,
    port,
    start,
    stop: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}
