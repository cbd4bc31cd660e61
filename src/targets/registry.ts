import { processTarget } from './process/definition.ts';

export const targetTypes = [processTarget] as const;
