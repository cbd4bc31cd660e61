import { kubernetesTarget } from './kubernetes/definition.ts';
import { processTarget } from './process/definition.ts';

export const targetTypes = [kubernetesTarget, processTarget] as const;
