import { existsSync } from 'node:fs';
import { type Database, openSqlite } from '../connections/sqlite.ts';
import { JOURNAL_FORMAT, journalPath } from './format.ts';
import { MINUTE_MS, ROLLUP_COLUMNS_SQL, type Rollup } from './minutes.ts';
import type { Event, Look } from './records.ts';

/** From `fromMs`, up to and not including `toMs`. */
export interface TimeRange {
  fromMs: number;
  toMs: number;
}

const ROWS_DEFAULT = 10_000;

/** Questions about the past. Lists come oldest first, and keep the newest `limit` rows. */
export class JournalReader {
  protected readonly database: Database;

  constructor(database: Database) {
    this.database = database;
  }

  looks(fleet: string, { fromMs, toMs }: TimeRange, limit: number = ROWS_DEFAULT): Look[] {
    return this.#newest<Look>(
      'SELECT look AS json FROM looks WHERE fleet = ? AND at_ms >= ? AND at_ms < ? ORDER BY at_ms DESC, rowid DESC LIMIT ?',
      [fleet, fromMs, toMs, limit],
    );
  }

  /** The last look at or before this moment. */
  lookAt(fleet: string, atMs: number): Look | undefined {
    return this.looks(fleet, { fromMs: 0, toMs: atMs + 1 }, 1)[0];
  }

  events(fleet: string, { fromMs, toMs }: TimeRange, limit: number = ROWS_DEFAULT): Event[] {
    return this.#newest<Event>(
      'SELECT event AS json FROM events WHERE fleet = ? AND at_ms >= ? AND at_ms < ? ORDER BY at_ms DESC, rowid DESC LIMIT ?',
      [fleet, fromMs, toMs, limit],
    );
  }

  /** One row for each `stepMs`, a whole number of minutes, in which the fleet was looked at. */
  rollups(fleet: string, { fromMs, toMs }: TimeRange, stepMs: number = MINUTE_MS): Rollup[] {
    const sql = `
      SELECT at_ms - at_ms % CAST(? AS INTEGER) AS at_ms, ${ROLLUP_COLUMNS_SQL}
      FROM minutes WHERE fleet = ? AND at_ms >= ? AND at_ms < ? GROUP BY 1 ORDER BY 1`;
    return this.database.prepare(sql).all([stepMs, fleet, fromMs, toMs]) as Rollup[];
  }

  close(): void {
    this.database.close();
  }

  #newest<Row>(sql: string, parameters: Array<string | number>): Row[] {
    const rows = this.database.prepare(sql).all(parameters) as Array<{ json: string }>;
    return rows.reverse().map(({ json }) => JSON.parse(json) as Row);
  }
}

/** Opens a state folder's journal for reading, beside a running controller or not. Undefined if it has none. */
export function readJournal(stateDir: string): JournalReader | undefined {
  const path = journalPath(stateDir);
  if (!existsSync(path)) return undefined;
  return new JournalReader(openSqlite(path, JOURNAL_FORMAT, { readOnly: true, busyTimeoutMs: 2000 }));
}
