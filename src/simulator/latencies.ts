const LEAST_SECONDS = 1e-4;
/** Bins half a percent wide, from a tenth of a millisecond to past the longest run. */
const BINS_PER_E = 200;
const BINS = 28 * BINS_PER_E;

/** Quantiles of any number of times, in fixed memory. */
export class Latencies {
  readonly #bins = new Float64Array(BINS);
  #count = 0;

  add(seconds: number): void {
    const bin =
      seconds > LEAST_SECONDS
        ? Math.min(BINS - 1, Math.round(Math.log(seconds / LEAST_SECONDS) * BINS_PER_E))
        : 0;
    this.#bins[bin] = (this.#bins[bin] as number) + 1;
    this.#count++;
  }

  /** Undefined when there are none. */
  quantile(share: number): number | undefined {
    if (this.#count === 0) return undefined;
    let seen = 0;
    const bin = this.#bins.findIndex((count) => {
      seen += count;
      return seen >= share * this.#count;
    });
    return Number((LEAST_SECONDS * Math.exp(bin / BINS_PER_E)).toPrecision(3));
  }
}
