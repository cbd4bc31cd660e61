import { openSqlite, type Statement, transaction } from '../connections/sqlite.ts';
import { JOURNAL_FORMAT } from './format.ts';
import { ADD_TO_MINUTE_SQL, MINUTE_MS, minuteRow } from './minutes.ts';
import { JournalReader } from './reader.ts';
import type { Event, JournalWriter, Look } from './records.ts';

/** After this long only notable looks and the minutes' totals remain. */
const EVERY_LOOK_KEPT_MS = 6 * 3_600_000;
/** A short retention must not take a pin with it. Only a fleet that has gone leaves its state unsaved this long. */
const STATE_KEPT_MS = 30 * 86_400_000;
/** The most writes that wait for a journal that is failing. Older ones are dropped. */
const PENDING_MAX = 20_000;
const PRUNED_ROWS_MAX = 5000;
// The driver blocks every fleet while it waits for a lock.
const BUSY_TIMEOUT_MS = 50;

type Write = [statement: Statement, parameters: Array<string | number | null>];

const SQL = {
  addLook: 'INSERT INTO looks VALUES (?, ?, ?, ?)',
  addToMinute: ADD_TO_MINUTE_SQL,
  addEvent: 'INSERT INTO events VALUES (?, ?, ?, ?)',
  saveState: 'INSERT OR REPLACE INTO state VALUES (?, ?, ?, ?)',
  loadState: 'SELECT value FROM state WHERE fleet = ? AND key = ?',
  pruneLooks: `DELETE FROM looks WHERE rowid IN
    (SELECT rowid FROM looks WHERE notable = ? AND at_ms < ? LIMIT ${PRUNED_ROWS_MAX})`,
  pruneMinutes: `DELETE FROM minutes WHERE (fleet, at_ms) IN
    (SELECT fleet, at_ms FROM minutes WHERE at_ms < ? LIMIT ${PRUNED_ROWS_MAX})`,
  pruneEvents: `DELETE FROM events WHERE rowid IN (SELECT rowid FROM events WHERE at_ms < ? LIMIT ${PRUNED_ROWS_MAX})`,
  pruneState: 'DELETE FROM state WHERE at_ms < ?',
};

function isAsleep({ queue, size }: Look): boolean {
  return (
    queue?.waiting === 0 &&
    !queue.inFlight &&
    size !== undefined &&
    size.ready + size.starting + size.draining === 0
  );
}

/** The journal in SQLite. Writes are batched, so that many fleets share one transaction. */
export class Journal extends JournalReader implements JournalWriter {
  retentionSeconds: number;
  readonly #statements: Record<keyof typeof SQL, Statement>;
  #pending: Write[] = [];
  readonly #pendingState = new Map<string, Write>();
  readonly #asleepSinceMs = new Map<string, number>();

  constructor(path: string, retentionSeconds: number) {
    super(openSqlite(path, JOURNAL_FORMAT, { busyTimeoutMs: BUSY_TIMEOUT_MS }));
    this.retentionSeconds = retentionSeconds;
    const prepared = Object.entries(SQL).map(([name, sql]) => [name, this.database.prepare(sql)]);
    this.#statements = Object.fromEntries(prepared);
  }

  addLook(look: Look, notable: boolean): void {
    this.#pending.push([this.#statements.addToMinute, minuteRow(look)]);
    // A fleet with no work and no workers needs no more than a row a minute.
    const asleep = isAsleep(look);
    const sinceMs = this.#asleepSinceMs.get(look.fleet) ?? -Infinity;
    if (asleep && !notable && Math.abs(look.atMs - sinceMs) < MINUTE_MS) return;
    if (asleep) this.#asleepSinceMs.set(look.fleet, look.atMs);
    else this.#asleepSinceMs.delete(look.fleet);
    this.#pending.push([
      this.#statements.addLook,
      [look.fleet, look.atMs, Number(notable), JSON.stringify(look)],
    ]);
  }

  addEvent(event: Event): void {
    const row = [event.fleet ?? null, event.atMs, event.kind, JSON.stringify(event)];
    this.#pending.push([this.#statements.addEvent, row]);
  }

  saveState(fleet: string, key: string, value: unknown, atMs: number): void {
    const row = [fleet, key, atMs, JSON.stringify(value ?? null)];
    this.#pendingState.set(`${fleet}/${key}`, [this.#statements.saveState, row]);
  }

  loadState(fleet: string, key: string): unknown {
    const unwritten = this.#pendingState.get(`${fleet}/${key}`)?.[1].at(-1);
    const [stored] = this.#statements.loadState.all([fleet, key]) as Array<{ value: string }>;
    return JSON.parse(String(unwritten ?? stored?.value ?? null)) ?? undefined;
  }

  flush(): void {
    if (this.#pending.length + this.#pendingState.size === 0) return;
    this.#pending = this.#pending.slice(-PENDING_MAX);
    transaction(this.database, () => {
      for (const [statement, row] of [...this.#pending, ...this.#pendingState.values()]) statement.run(row);
    });
    this.#pending = [];
    this.#pendingState.clear();
  }

  override close(): void {
    try {
      // The driver does not really close while statements exist, so the newest rows would stay in the -wal file.
      this.database.exec('PRAGMA wal_checkpoint(TRUNCATE)');
    } catch {
      // They are safe there too, and the next to open the journal reads them.
    }
    super.close();
  }

  prune(nowMs: number): void {
    const expiredMs = nowMs - this.retentionSeconds * 1000;
    const { pruneLooks, pruneMinutes, pruneEvents, pruneState } = this.#statements;
    transaction(this.database, () => {
      pruneLooks.run([0, Math.max(expiredMs, nowMs - EVERY_LOOK_KEPT_MS)]);
      pruneLooks.run([1, expiredMs]);
      for (const statement of [pruneMinutes, pruneEvents]) statement.run([expiredMs]);
      pruneState.run([Math.min(expiredMs, nowMs - STATE_KEPT_MS)]);
    });
  }
}
