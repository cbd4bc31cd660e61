import type { z } from 'zod';
import type { Broker } from '../contracts/consumer.ts';
import { checked } from './options.ts';

export interface ChosenQueue {
  broker: Broker;
  settings: z.output<z.ZodObject>;
}

/** Finds a queue's broker, and checks its settings. */
export function chooseBroker(brokers: readonly Broker[], queue: unknown): ChosenQueue {
  const type = (queue as { type?: unknown } | null | undefined)?.type;
  const broker = brokers.find((candidate) => candidate.type === type);
  if (!broker) {
    const types = brokers.map((candidate) => candidate.type).join(', ');
    throw new TypeError(
      `queue.type must be one of ${types}. Other queues keep their own library: see reportBullmq and createReporter`,
    );
  }
  return { broker, settings: checked(`settings for the ${broker.type} queue`, broker.schema, queue) };
}
