import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const addressPath = (stateDir: string): string => join(stateDir, 'address');

/** Where the last controller on this folder listened. */
export function readAddress(stateDir: string): string | undefined {
  const path = addressPath(stateDir);
  const url = existsSync(path) ? readFileSync(path, 'utf8').trim() : '';
  return URL.canParse(url) ? url : undefined;
}

export function writeAddress(stateDir: string, url: string): void {
  try {
    writeFileSync(addressPath(stateDir), `${url}\n`);
  } catch {
    // A full disk must not stop scaling. Commands can still be given --url.
  }
}
