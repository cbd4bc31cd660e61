import { sqliteQueue } from './sqlite/definition.ts';

export const queueTypes = [sqliteQueue] as const;
