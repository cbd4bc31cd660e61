/** Items by a number, least first. */
export class Heap<Item> {
  readonly #keys: number[] = [];
  readonly #items: Item[] = [];

  get size(): number {
    return this.#keys.length;
  }

  /** Infinity when it is empty. */
  get leastKey(): number {
    return this.#keys.length > 0 ? (this.#keys[0] as number) : Infinity;
  }

  push(key: number, item: Item): void {
    const keys = this.#keys;
    const items = this.#items;
    let at = keys.length;
    while (at > 0) {
      const parent = (at - 1) >> 1;
      if ((keys[parent] as number) <= key) break;
      keys[at] = keys[parent] as number;
      items[at] = items[parent] as Item;
      at = parent;
    }
    keys[at] = key;
    items[at] = item;
  }

  pop(): Item {
    const keys = this.#keys;
    const items = this.#items;
    const least = items[0] as Item;
    const key = keys.pop() as number;
    const item = items.pop() as Item;
    if (keys.length === 0) return least;
    let at = 0;
    for (let child = 1; child < keys.length; child = 2 * at + 1) {
      if (child + 1 < keys.length && (keys[child + 1] as number) < (keys[child] as number)) child++;
      if (key <= (keys[child] as number)) break;
      keys[at] = keys[child] as number;
      items[at] = items[child] as Item;
      at = child;
    }
    keys[at] = key;
    items[at] = item;
    return least;
  }

  /** Takes out the items that match. */
  remove(matches: (item: Item) => boolean): Item[] {
    const [keys, items] = [this.#keys.splice(0), this.#items.splice(0)];
    for (const [at, item] of items.entries()) if (!matches(item)) this.push(keys[at] as number, item);
    return items.filter(matches);
  }
}
