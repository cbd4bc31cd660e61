/** One number from outside, such as a dependency's health signal. */
export interface Gauge {
  /** Rejects, with the cause, when there is no single finite number to give. */
  read(signal: AbortSignal): Promise<number>;
  close(): Promise<void>;
}
