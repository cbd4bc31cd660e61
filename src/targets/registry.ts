export const targetTypes = [] as const;
