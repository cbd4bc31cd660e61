import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ControllerStatus } from '../controller/status.ts';
import { formatDuration } from '../time/format-duration.ts';
import { savedToken, saveToken } from './api.ts';
import { FleetPage } from './fleet-page.tsx';
import { clockTime, zoneName } from './format.ts';
import { troubleFirst } from './health.ts';
import { Overview } from './overview.tsx';
import { Card, Notice } from './parts.tsx';
import { linkTo, parseRoute, type Route } from './route.ts';
import { useTheme } from './theme.ts';
import { usePolled } from './use-polled.ts';

const STATUS_EVERY_MS = 1500;
/** A request that hangs fails only much later. */
const SILENT_AFTER_MS = 8000;

/** `go` with `replace` leaves no entry for the Back button. */
export type Go = (route: Route, replace?: boolean) => void;

function useRoute(): [Route, Go] {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => addEventListener('hashchange', () => setHash(location.hash)), []);
  const go: Go = (route, replace) => {
    history[replace ? 'replaceState' : 'pushState'](null, '', linkTo(route));
    setHash(location.hash);
  };
  return [parseRoute(hash), go];
}

function useSilenceMs(receivedAtMs: number | undefined): number {
  const [nowMs, setNowMs] = useState(0);
  useEffect(() => void setInterval(() => document.hidden || setNowMs(Date.now()), 1000), []);
  return Math.max(0, nowMs - (receivedAtMs ?? nowMs));
}

function TokenForm({ onGiven }: { onGiven(): void }): JSX.Element {
  const submit = (event: JSX.TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    saveToken(String(new FormData(event.currentTarget).get('token')).trim());
    onGiven();
  };
  return (
    <Card title="This controller needs a token" class="token">
      <form method="post" onSubmit={submit}>
        <label>
          The value of server.token
          <input name="token" type="password" autocomplete="current-password" pattern="[ -~]+" required />
        </label>
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
      {savedToken() === null ? (
        <p class="soft">It is kept in this tab only.</p>
      ) : (
        <Notice tone="bad">That token was not accepted.</Notice>
      )}
    </Card>
  );
}

function titleFor(route: Route, status: ControllerStatus | undefined): string {
  const troubled = status ? troubleFirst(status).filter(({ health }) => health.tone === 'bad').length : 0;
  return `${troubled > 0 ? `(${troubled}) ` : ''}${route.fleet ? `${route.fleet} · ` : ''}Tidewright`;
}

export function App(): JSX.Element {
  const [route, go] = useRoute();
  const [theme, toggleTheme] = useTheme();
  const {
    data: status,
    error,
    receivedAtMs,
    refresh,
  } = usePolled<ControllerStatus>('v1/status', STATUS_EVERY_MS);
  const silenceMs = useSilenceMs(receivedAtMs);
  const isLocked = error?.status === 401;
  const isOld = !isLocked && (error !== undefined || silenceMs > SILENT_AFTER_MS);
  const title = titleFor(route, status);
  useEffect(() => {
    document.title = title;
  }, [title]);
  useEffect(() => scrollTo(0, 0), [route.fleet]);

  return (
    <>
      <header class="bar">
        <a class="brand" href="#/">
          <img src="icon.svg" alt="" width="22" height="22" />
          Tidewright
        </a>
        {status && !isLocked && (
          <span class={`pulse ${isOld ? 'bad' : 'good'}`}>
            {isOld ? 'Stale' : 'Live'} · {clockTime(status.atMs)} {zoneName()}
          </span>
        )}
        <button
          type="button"
          onClick={toggleTheme}
          aria-label={`Use the ${theme === 'dark' ? 'light' : 'dark'} theme`}
        >
          {theme === 'dark' ? 'Light' : 'Dark'}
        </button>
      </header>
      <main>
        {isOld && (
          <Notice tone="bad">
            {error?.message ?? 'The controller does not answer'}.{' '}
            {status && `What you see is ${formatDuration(Math.max(1, Math.round(silenceMs / 1000)))} old. `}
            Workers carry on without it.
          </Notice>
        )}
        {isLocked && <TokenForm onGiven={refresh} />}
        {status && !isLocked && (
          <div class={isOld ? 'page stale' : 'page'}>
            {status.dryRun && (
              <Notice tone="warn">This is a dry run: decisions are recorded, and nothing is changed.</Notice>
            )}
            {status.conditions.map(({ message }) => (
              <Notice key={message} tone="warn">
                {message}
              </Notice>
            ))}
            {route.fleet === undefined ? (
              <Overview status={status} />
            ) : (
              <FleetPage key={route.fleet} name={route.fleet} {...{ status, route, go, theme, refresh }} />
            )}
          </div>
        )}
      </main>
    </>
  );
}
