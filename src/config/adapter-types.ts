import type { z } from 'zod';
import type { AdapterContext } from '../contracts/adapter-context.ts';
import type { Gauge } from '../contracts/gauge.ts';
import type { QueueType } from '../contracts/probe.ts';
import type { TargetType } from '../contracts/target.ts';
import { queueTypes } from '../queues/registry.ts';
import { targetTypes } from '../targets/registry.ts';

export interface GaugeType {
  type: string;
  schema: z.ZodObject;
  label(settings: Record<string, unknown>): string;
  open(settings: Record<string, unknown>, context: AdapterContext): Promise<Gauge>;
}

/** The adapters that a configuration can choose from. */
export interface AdapterTypes {
  queues: readonly QueueType[];
  targets: readonly TargetType[];
  gauges: readonly GaugeType[];
}

export const builtInTypes: AdapterTypes = { queues: queueTypes, targets: targetTypes, gauges: [] };
