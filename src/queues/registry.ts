import { bullmqQueue } from './bullmq/definition.ts';
import { httpQueue } from './http/definition.ts';
import { postgresQueue } from './postgres/definition.ts';
import { prometheusQueue } from './prometheus/definition.ts';
import { sqliteQueue } from './sqlite/definition.ts';

export const queueTypes = [bullmqQueue, httpQueue, postgresQueue, prometheusQueue, sqliteQueue] as const;
