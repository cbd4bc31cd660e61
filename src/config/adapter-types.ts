import type { QueueType } from '../contracts/probe.ts';
import type { TargetType } from '../contracts/target.ts';
import type { GaugeType } from '../gauges/gauge-type.ts';
import { gaugeTypes } from '../gauges/registry.ts';
import { queueTypes } from '../queues/registry.ts';
import { targetTypes } from '../targets/registry.ts';

/** The adapters that a configuration can choose from. */
export interface AdapterTypes {
  queues: readonly QueueType[];
  targets: readonly TargetType[];
  gauges: readonly GaugeType[];
}

export const builtInTypes: AdapterTypes = { queues: queueTypes, targets: targetTypes, gauges: gaugeTypes };
