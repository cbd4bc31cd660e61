// Installs what is missing and builds, so that each npm script works alone in a fresh clone.
import { spawnSync } from 'node:child_process';
import { statSync } from 'node:fs';

const modifiedMs = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

function npm(command) {
  // Output goes to stderr, to keep a command's --json output clean.
  const { status } = spawnSync(`npm ${command}`, { shell: true, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(status ?? 1);
}

if (modifiedMs('node_modules/.package-lock.json') < modifiedMs('package-lock.json')) {
  npm('ci --include=dev --ignore-scripts --loglevel=error');
}
npm('run --silent build');
