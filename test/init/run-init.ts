import { builtInTypes } from '../../src/config/adapter-types.ts';
import { createAdapterContext } from '../../src/connections/adapter-context.ts';
import type { Surroundings } from '../../src/init/from-broker.ts';
import { type InitResult, init } from '../../src/init/init.ts';
import type { InitOptions } from '../../src/init/plan.ts';

export function runInit(
  dir: string,
  options: InitOptions,
  around: Partial<Surroundings> = {},
  path = 'tidewright.yaml',
): Promise<InitResult> {
  return init(path, options, {
    env: {},
    types: builtInTypes,
    adapters: createAdapterContext(dir),
    ...around,
  });
}
