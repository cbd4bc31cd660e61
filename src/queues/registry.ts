import { httpQueue } from './http/definition.ts';
import { postgresQueue } from './postgres/definition.ts';
import { prometheusQueue } from './prometheus/definition.ts';
import { sqliteQueue } from './sqlite/definition.ts';

export const queueTypes = [httpQueue, postgresQueue, prometheusQueue, sqliteQueue] as const;
