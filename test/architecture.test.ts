import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, it } from 'vitest';

const SOURCE_DIR = fileURLToPath(new URL('../src', import.meta.url));
const BASE = ['contracts', 'settings', 'time', 'random', 'connections'];

/** What each part may import besides itself. The edges, which choose and wire adapters, are not listed. */
const MAY_IMPORT: Record<string, string[]> = {
  policy: [],
  contracts: ['policy'],
  time: ['contracts'],
  random: [],
  settings: ['contracts', 'time'],
  connections: BASE,
  queues: BASE,
  targets: BASE,
  gauges: BASE,
  once: BASE,
  worker: BASE,
  testing: [...BASE, 'worker'],
  traces: BASE,
  journal: [...BASE, 'policy'],
  leadership: [...BASE, 'journal'],
  controller: [...BASE, 'policy', 'journal'],
  calibration: [...BASE, 'policy', 'journal', 'controller'],
  simulator: [...BASE, 'policy', 'journal', 'controller', 'traces'],
};
const EDGES = [
  'check',
  'cli',
  'config',
  'dashboard',
  'demo',
  'explain',
  'init',
  'server',
  'service',
  'index.ts',
  'worker.ts',
];

/** Each adapter is a part of its own. */
function partOf(path: string): string {
  const [top = '', adapter, file] = path.split('/');
  return (top === 'queues' || top === 'targets') && file ? `${top}/${adapter}` : top;
}

function breaches(path: string, source: string): string[] {
  const part = partOf(path);
  const top = part.split('/')[0] ?? '';
  if (EDGES.includes(top)) return [];
  const allowed = MAY_IMPORT[top];
  if (!allowed) return [`${path} is in a folder that has no import rule`];
  const specifiers = [...source.matchAll(/(?:\bfrom |\bimport ?\(?\s*)'([^']+)'/g)].map(
    ([, specifier = '']) => specifier,
  );
  const isAllowed = (specifier: string): boolean => {
    if (!specifier.startsWith('.')) return top !== 'policy';
    const imported = partOf(join(dirname(path), specifier));
    // A registry, at the top of its folder, lists that folder's adapters.
    return imported === part || imported.startsWith(`${part}/`) || allowed.includes(imported);
  };
  return specifiers
    .filter((specifier) => !isAllowed(specifier))
    .map((specifier) => `${path} imports ${specifier}`);
}

it('keeps each part to the imports that it is allowed', () => {
  const paths = readdirSync(SOURCE_DIR, { recursive: true, encoding: 'utf8' })
    .filter((name) => /\.tsx?$/.test(name))
    .map((name) => relative(SOURCE_DIR, join(SOURCE_DIR, name)));
  expect(paths.length).toBeGreaterThan(50);
  expect(paths.flatMap((path) => breaches(path, readFileSync(join(SOURCE_DIR, path), 'utf8')))).toEqual([]);
});

it.each([
  ['policy/a.ts', "import { z } from 'zod';"],
  ['worker/a.ts', "import type { A } from '../controller/spec.ts';"],
  ['queues/sqs/a.ts', "await import('../nats/probe.ts');"],
  ['controller/fleet/a.ts', "export { a } from '../../queues/registry.ts';"],
  ['stray/a.ts', ''],
])('catches a breach in %s', (path, source) => {
  expect(breaches(path, source)).toHaveLength(1);
});
