import { sqliteBroker } from './sqlite/broker.ts';

/** The queue types that `consume` and `enqueue` work on. */
export const brokers = [sqliteBroker] as const;
