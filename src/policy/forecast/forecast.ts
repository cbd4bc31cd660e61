/** Workers to have now, for work that has not come yet. */
export interface Forecast {
  workers: number;
  /** Seconds until the work is expected; 0 once it may come at any moment. */
  dueIn: number;
  /** Seconds between the bursts, for a recurring one. */
  period?: number;
  /** The number expected, for delayed jobs. */
  jobs?: number;
}
