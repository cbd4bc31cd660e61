import type { Check } from '../check.ts';
import { compareOnDump } from '../dependency-rig/comparison.ts';
import { startContendedDatabase } from '../dependency-rig/dependencies.ts';

export const check: Check = {
  about:
    'a dump of jobs that contend for locks in PostgreSQL, with a max five times too high (--interval 2s, --log)',
  long: true,
  run: (args) => compareOnDump(startContendedDatabase, args),
};
