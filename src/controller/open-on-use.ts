/** Opens an adapter when it is first needed, and tries again on the next use if that failed. */
export class OpenOnUse<Adapter> {
  readonly #open: () => Promise<Adapter>;
  #opening: Promise<Adapter> | undefined;

  constructor(open: () => Promise<Adapter>) {
    this.#open = open;
  }

  get(): Promise<Adapter> {
    this.#opening ??= this.#open().catch((error: unknown) => {
      this.#opening = undefined;
      throw error;
    });
    return this.#opening;
  }

  /** The adapter, if there is one to close. */
  async opened(): Promise<Adapter | undefined> {
    return this.#opening?.catch(() => undefined);
  }
}
