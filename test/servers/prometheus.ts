import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { installDebian } from './install.ts';
import { freePort, LOOPBACK, type ServerProcess, serverDir, startServer } from './server-process.ts';

export interface PrometheusServer extends ServerProcess {
  url: string;
}

/** Scrapes `/metrics` on each of these loopback ports, several times a second. */
export async function startPrometheus(scrapedPorts: readonly number[] = []): Promise<PrometheusServer> {
  installDebian('prometheus');
  const dir = serverDir('prometheus');
  const port = await freePort();
  const targets = scrapedPorts.map((scraped) => `${LOOPBACK}:${scraped}`);
  const config = {
    global: { scrape_interval: '200ms' },
    scrape_configs: [{ job_name: 'test', static_configs: [{ targets }] }],
  };
  writeFileSync(join(dir, 'prometheus.yml'), JSON.stringify(config));
  const server = await startServer({
    command: 'prometheus',
    args: [
      '--config.file=prometheus.yml',
      '--storage.tsdb.path=data',
      `--web.listen-address=${LOOPBACK}:${port}`,
      // It waits five seconds by default before its first scrape.
      '--scrape.discovery-reload-interval=100ms',
    ],
    dir,
    isReady: (log) => log.includes('Server is ready to receive web requests'),
  });
  return { ...server, url: `http://${LOOPBACK}:${port}` };
}
