import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import { REPORT_PATH, type Report, type ReportReply } from '../../src/contracts/report.ts';

export const TOKEN = 'worker-token';

export interface StubController {
  url: string;
  reports: Report[];
  /** What every report is answered with. A number is an HTTP status. */
  reply: Partial<ReportReply> | number;
}

/** Listens on loopback until the running test ends. */
export async function startStubController(): Promise<StubController> {
  const stub: StubController = { url: '', reports: [], reply: {} };
  const server = createServer(async (request, response) => {
    const report = (await json(request).catch(() => undefined)) as Report | undefined;
    if (!report || request.method !== 'POST' || request.url !== REPORT_PATH)
      return response.writeHead(404).end();
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return response.writeHead(401).end();
    stub.reports.push(report);
    if (typeof stub.reply === 'number') return response.writeHead(stub.reply).end();
    return response.end(JSON.stringify({ drain: false, expiresIn: 600, reportIn: 0.1, ...stub.reply }));
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  stub.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return stub;
}

/** The jobs that a controller would count: those of each report, once. */
export function jobsCounted(reports: readonly Report[]): number {
  const bySequence = new Map(reports.map(({ sequence, jobs = [] }) => [sequence, jobs]));
  return [...bySequence.values()].flat().reduce((sum, { count = 1 }) => sum + count, 0);
}
