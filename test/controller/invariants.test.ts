import { expect, it } from 'vitest';
import { runSeed } from './world/seeded-run.ts';

const SEEDS_PER_TEST = 50;

it.each([1, 51, 101, 151, 201, 251])('keeps every invariant through faults, from seed %i', async (first) => {
  const violations: string[] = [];
  for (let seed = first; seed < first + SEEDS_PER_TEST; seed++) violations.push(...(await runSeed(seed)));
  expect(violations).toEqual([]);
});
