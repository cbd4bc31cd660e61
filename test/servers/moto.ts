import { join } from 'node:path';
import { installConda } from './install.ts';
import { freePort, LOOPBACK, type ServerProcess, serverDir, startServer } from './server-process.ts';

/** moto, a mock of AWS. It forgets everything when it stops. */
export interface MotoServer extends ServerProcess {
  endpoint: string;
  port: number;
  region: string;
  /** Dummy credentials and this endpoint, for a child process. `startMoto` also sets them in this one. */
  env: Record<string, string>;
}

const REGION = 'us-east-1';

export async function startMoto(): Promise<MotoServer> {
  const prefix = installConda('moto', 'moto', 'flask', 'flask-cors');
  const port = await freePort();
  const endpoint = `http://${LOOPBACK}:${port}`;
  const dir = serverDir('moto');
  // With these, the SDK never finds the machine's own credentials and never calls the real AWS.
  const env = {
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test',
    AWS_REGION: REGION,
    AWS_ENDPOINT_URL: endpoint,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: join(dir, 'no-config'),
    AWS_SHARED_CREDENTIALS_FILE: join(dir, 'no-credentials'),
  };
  delete process.env.AWS_PROFILE;
  delete process.env.AWS_SESSION_TOKEN;
  Object.assign(process.env, env);
  const server = await startServer({
    command: join(prefix, 'bin', 'moto_server'),
    args: ['-H', LOOPBACK, '-p', String(port)],
    dir,
    stopSignal: 'SIGKILL',
    isReady: async () => (await fetch(`${endpoint}/moto-api/`)).ok,
  });
  return { ...server, endpoint, port, region: REGION, env };
}
