/**
 * The least whole number from `least` to `most` that `holds`, which is taken to hold for all above it.
 * It starts at a guess and strides away from it, since each try is a whole run.
 * Out of tries, it gives the least that it has seen to hold.
 */
export async function leastThatHolds(
  {
    least,
    most,
    guess,
    stride = 1,
    tries = Infinity,
  }: { least: number; most: number; guess: number; stride?: number; tries?: number },
  holds: (value: number) => Promise<boolean>,
): Promise<number | undefined> {
  let [fails, passes] = [least - 1, most + 1];
  let next = guess;
  for (let tried = 0; tried < tries && passes - fails > 1; tried++) {
    const value = Math.min(passes - 1, Math.max(fails + 1, next));
    if (await holds(value)) passes = value;
    else fails = value;
    const step = stride * 2 ** tried;
    if (passes > most) next = value + step;
    else next = Math.max(Math.floor((fails + passes) / 2), fails < least ? value - step : 0);
  }
  return passes > most ? undefined : passes;
}
