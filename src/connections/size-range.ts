import type { TargetContext } from '../contracts/target.ts';

export interface SizeRange {
  min: number;
  max: number;
}

/** The fleet's own `min` and `max`, where whoever opened the target gave them. */
export function sizeRangeOf(context: TargetContext & { sizeRange?: SizeRange }): SizeRange | undefined {
  return context.sizeRange;
}
