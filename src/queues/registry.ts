export const queueTypes = [] as const;
