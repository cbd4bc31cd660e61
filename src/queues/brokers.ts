/** The queue types that `consume` and `enqueue` work on. */
export const brokers = [] as const;
