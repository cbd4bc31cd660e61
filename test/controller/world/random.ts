export interface Random {
  between(least: number, most: number): number;
  whole(least: number, most: number): number;
  chance(probability: number): boolean;
  pick<Item>(items: readonly Item[]): Item;
}

export function seededRandom(seed: number): Random {
  let state = BigInt(seed);
  const next = (): number => {
    state = BigInt.asUintN(64, (state + 1n) * 6_364_136_223_846_793_005n);
    const mixed = BigInt.asUintN(64, (state ^ (state >> 31n)) * 0x94d0_49bb_1331_11ebn);
    return Number(mixed >> 11n) / 2 ** 53;
  };
  const between = (least: number, most: number): number => least + next() * (most - least);
  const whole = (least: number, most: number): number => Math.floor(between(least, most + 1));
  return {
    between,
    whole,
    chance: (probability) => next() < probability,
    pick: <Item>(items: readonly Item[]) => items[whole(0, items.length - 1)] as Item,
  };
}
