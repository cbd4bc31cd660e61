import type { Configuration } from '../config/configuration.ts';
import { DEFAULT_ADDRESS, isLoopback } from '../config/quantities.ts';
import { createAdapterContext } from '../connections/adapter-context.ts';
import { Controller } from '../controller/controller.ts';
import type { Event } from '../journal/records.ts';
import { createApp } from '../server/app.ts';
import { type Listener, listen } from '../server/listen.ts';
import { type Access, workerTokenFor } from '../server/security.ts';
import { readAddress, writeAddress } from './address-file.ts';
import { Notifier } from './notifier.ts';
import { lockStateFolder, openJournal } from './state-folder.ts';

export interface ServiceOptions {
  dryRun?: boolean;
  /** Whether to run the HTTP server. */
  serve: boolean;
  log(event: Event): void;
}

/** A controller with its state folder, journal and server. */
export interface Service {
  controller: Controller;
  url?: string;
  reload(configuration: Configuration): void;
  stop(options?: { leaveWorkers?: boolean }): Promise<void>;
}

function listenAsConfigured({ server: { host, port }, stateDir }: Configuration): Promise<Listener> {
  const isDefault = host === DEFAULT_ADDRESS.host && port === DEFAULT_ADDRESS.port;
  if (port !== 0 && !isDefault) return listen(host, [port]);
  // Workers that the last controller left behind still report to its port.
  const last = readAddress(stateDir);
  return listen(host, [...(isDefault ? [port] : []), ...(last ? [Number(new URL(last).port)] : []), 0]);
}

function accessFor({ host, token, workerToken, advertise }: Configuration['server']): Access {
  const advertised = advertise && new URL(advertise).hostname;
  const isOwnHost = (name: string): boolean =>
    name === advertised || isLoopback(name.replace(/^\[|\]$/g, ''));
  return { token, workerToken, isOwnHost: isLoopback(host) ? isOwnHost : undefined };
}

function workerEnvFor({ server }: Configuration, listener: Listener | undefined): Record<string, string> {
  if (!listener) return {};
  const token = workerTokenFor(server);
  return { TIDEWRIGHT_URL: server.advertise ?? listener.url, ...(token && { TIDEWRIGHT_TOKEN: token }) };
}

export async function startService(configuration: Configuration, options: ServiceOptions): Promise<Service> {
  const { stateDir, baseDir, server, journalRetentionSeconds } = configuration;
  const { dryRun } = options;
  const closers: Array<() => unknown> = [lockStateFolder(stateDir)];
  const closeAll = async (): Promise<void> => {
    for (const close of closers.splice(0).reverse()) await close();
  };
  try {
    const { journal, warning } = openJournal(stateDir, journalRetentionSeconds);
    closers.push(() => journal?.close());
    const listener = options.serve ? await listenAsConfigured(configuration) : undefined;
    closers.push(() => listener?.close());

    const workerEnv = workerEnvFor(configuration, listener);
    const adapters = createAdapterContext(baseDir);
    const notifier = new Notifier(configuration.notify, adapters.clock);
    closers.push(() => notifier.stop());
    const log = (event: Event): void => {
      if (!dryRun) notifier.hear(event);
      options.log(event);
    };
    const controller = new Controller(configuration, { adapters, journal, log, stateDir, dryRun, workerEnv });
    const { recorder } = controller;
    notifier.onFailure = (message) => recorder.event({ level: 'warn', kind: 'notify-failed', message });
    listener?.serve(createApp(controller, accessFor(server)));
    if (listener) writeAddress(stateDir, listener.url);

    const fleets = configuration.fleets.length === 1 ? '1 fleet' : `${configuration.fleets.length} fleets`;
    const message = `Watching ${fleets}${dryRun ? ' in a dry run, which changes nothing' : ''}.${listener ? ` Listening on ${listener.url}` : ''}`;
    recorder.event({ level: 'info', kind: 'started', message, data: { url: listener?.url } });
    if (warning) recorder.event({ level: 'error', kind: 'journal-failed', message: warning });

    return {
      controller,
      url: listener?.url,
      reload(next) {
        controller.reconfigure(next);
        notifier.webhooks = next.notify;
        if (journal) journal.retentionSeconds = next.journalRetentionSeconds;
        const needsRestart =
          JSON.stringify([next.server, next.stateDir]) !== JSON.stringify([server, stateDir]);
        const rest = needsRestart ? ' Changes to server and stateDir wait for a restart.' : '';
        const level = needsRestart ? 'warn' : 'info';
        recorder.event({ level, kind: 'reloaded', message: `The configuration was reloaded.${rest}` });
      },
      // The server closes last, so that draining workers can still report.
      stop: (stopOptions) => controller.stop(stopOptions).finally(closeAll),
    };
  } catch (error) {
    await closeAll();
    throw error;
  }
}
