import { HttpStatusError, httpRequestJson } from '../connections/http.ts';
import type { Explanation } from '../explain/explanation.ts';
import { ControllerRefusalError, ControllerUnreachableError } from '../server/client.ts';

const CALL_TIMEOUT_MS = 10_000;

/** Asks a running controller. Without `atMs` the moment is the present by that controller's clock. */
export async function askController(
  { url, token }: { url: string; token?: string },
  fleet: string,
  atMs: number | undefined,
): Promise<Explanation> {
  const query = atMs === undefined ? '' : `?at=${new Date(atMs).toISOString()}`;
  try {
    return (await httpRequestJson({
      url: `${url.replace(/\/+$/, '')}/v1/fleets/${encodeURIComponent(fleet)}/explanation${query}`,
      headers: token ? { authorization: `Bearer ${token}` } : {},
      signal: AbortSignal.timeout(CALL_TIMEOUT_MS),
    })) as Explanation;
  } catch (error) {
    if (error instanceof HttpStatusError) throw new ControllerRefusalError(error);
    const advice = 'Leave out --url to read the journal on this machine';
    throw new ControllerUnreachableError(`No controller answers: ${(error as Error).message}. ${advice}`);
  }
}
