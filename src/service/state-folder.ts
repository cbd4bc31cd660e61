import { existsSync, mkdirSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'libsql';
import { journalPath } from '../journal/format.ts';
import { Journal } from '../journal/journal.ts';
import { describeError } from '../settings/secrets.ts';

const codeOf = (error: unknown): string => String((error as { code?: string }).code);

/** Keeps a second controller out. SQLite's file lock is used because it ends with the process, however that ends. */
export function lockStateFolder(stateDir: string): () => void {
  let lock: Sqlite.Database | undefined;
  try {
    mkdirSync(stateDir, { recursive: true, mode: 0o700 });
    lock = new Sqlite(join(stateDir, 'controller.lock'));
    lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
  } catch (error) {
    lock?.close();
    throw new Error(
      codeOf(error) === 'SQLITE_BUSY'
        ? `Another controller is using ${stateDir}. Stop it first, or give this one its own stateDir`
        : `Cannot use ${stateDir} (${describeError(error)}). Set stateDir to a folder that can be written`,
    );
  }
  const held = lock;
  return () => {
    held.exec('COMMIT');
    held.close();
  };
}

/** A damaged journal is set aside, never deleted, and `warning` says so. */
export function openJournal(
  stateDir: string,
  retentionSeconds: number,
): { journal?: Journal; warning?: string } {
  const path = journalPath(stateDir);
  try {
    return { journal: new Journal(path, retentionSeconds) };
  } catch (error) {
    const cause = describeError(error);
    // Not SQLite's own error: the file is sound, and is a newer release's or another program's.
    if (!codeOf(error).startsWith('SQLITE_')) throw error;
    if (!/CORRUPT|NOTADB/.test(codeOf(error))) {
      return {
        warning: `${path} cannot be opened (${cause}). Scaling goes on, with no journal until a restart.`,
      };
    }
    const aside = `${path}.damaged-${new Date().toISOString().replaceAll(':', '')}`;
    for (const suffix of ['', '-wal', '-shm'])
      if (existsSync(path + suffix)) renameSync(path + suffix, aside + suffix);
    const warning = `The journal was damaged (${cause}). It is kept as ${aside}, and a new one has been started.`;
    return { journal: new Journal(path, retentionSeconds), warning };
  }
}
