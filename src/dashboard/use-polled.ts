import { useLayoutEffect, useState } from 'preact/hooks';
import { type ApiError, call } from './api.ts';

const RETRY_MS = 3000;

export interface Polled<Reply> {
  /** The last good reply. It stays while another loads, or fails to. */
  data?: Reply;
  /** The path that `data` came from, and when, by this browser's clock. */
  path?: string;
  receivedAtMs?: number;
  error?: ApiError;
}

/** Asks for `path` now, and again `everyMs` after each reply, but not while the tab is hidden. */
export function usePolled<Reply>(
  path: string,
  everyMs: number | undefined,
): Polled<Reply> & { refresh(): void } {
  const [state, setState] = useState<Polled<Reply>>({});
  const [round, setRound] = useState(0);

  // An ordinary effect would wait for a paint before it asked.
  useLayoutEffect(() => {
    const ended = new AbortController();
    const { signal } = ended;
    let timer: number | undefined;
    const poll = async (): Promise<void> => {
      let waitMs = everyMs;
      try {
        const data = await call<Reply>(path);
        if (!signal.aborted) setState({ data, path, receivedAtMs: Date.now() });
      } catch (error) {
        if (!signal.aborted) setState((before) => ({ ...before, error: error as ApiError }));
        if ((error as ApiError).status !== 400) waitMs = Math.min(everyMs ?? RETRY_MS, RETRY_MS);
      }
      if (!signal.aborted && waitMs !== undefined) timer = window.setTimeout(pollWhenSeen, waitMs);
    };
    const pollWhenSeen = (): void =>
      document.hidden
        ? document.addEventListener('visibilitychange', poll, { once: true, signal })
        : void poll();
    void poll();
    return () => {
      ended.abort();
      clearTimeout(timer);
    };
  }, [path, everyMs, round]);

  return { ...state, refresh: () => setRound((before) => before + 1) };
}
