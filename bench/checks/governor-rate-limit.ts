import type { Check } from '../check.ts';
import { compareOnDump } from '../dependency-rig/comparison.ts';
import { startRateLimitedApi } from '../dependency-rig/dependencies.ts';

export const check: Check = {
  about:
    'a dump of jobs that call a rate-limited service, with a max five times too high (--interval 2s, --log)',
  long: true,
  run: (args) => compareOnDump(startRateLimitedApi, args),
};
