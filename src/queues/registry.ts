import { bullmqQueue } from './bullmq/definition.ts';
import { httpQueue } from './http/definition.ts';
import { kafkaQueue } from './kafka/definition.ts';
import { postgresQueue } from './postgres/definition.ts';
import { prometheusQueue } from './prometheus/definition.ts';
import { sqliteQueue } from './sqlite/definition.ts';

export const queueTypes = [
  bullmqQueue,
  httpQueue,
  kafkaQueue,
  postgresQueue,
  prometheusQueue,
  sqliteQueue,
] as const;
