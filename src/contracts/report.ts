/** The JSON protocol by which workers report to the controller. Times are seconds. */

export const REPORT_PATH = '/v1/report';
export const REPORT_BYTES_MAX = 64 * 1024;
export const REPORT_SAMPLES_MAX = 500;

/** One finished job. */
export interface JobSample {
  /** From ready to the start of the attempt that completed it. Absent when the broker cannot tell. */
  wait?: number;
  time: number;
  /** Which of the fleet's queues it came from, when the fleet has several. */
  queue?: string;
  /** How many jobs this sample stands for, when more finished than a report can list. Default 1. */
  count?: number;
}

export interface Report {
  fleet: string;
  worker: string;
  /** Jobs held now, started or not. */
  busy: number;
  /** True only once it has stopped fetching and no fetch is outstanding: `busy` can then only fall. */
  draining?: boolean;
  /** Jobs that it runs at once when nothing holds it back. */
  concurrency?: number;
  /** Totals since the worker started, so that a lost or repeated report does no harm. */
  completed?: number;
  failed?: number;
  /** Deliveries of a job that an earlier worker took and never settled. */
  redelivered?: number;
  /** Rises with each new report. A report that is sent again keeps its number and its `jobs`. */
  sequence?: number;
  /** The jobs completed since the last report that was answered. */
  jobs?: JobSample[];
  /** The worker is about to exit, and this is its last report. */
  leaving?: boolean;
}

export interface ReportReply {
  /** Stop fetching, finish what is held, and stay alive. A later `false` means back to work. */
  drain: boolean;
  /** Run at most this many jobs at once. Absent means the worker's own number. */
  concurrency?: number;
  /** With no newer reply after this long, the worker goes back to its usual work. */
  expiresIn: number;
  /** When to report next. A worker also reports at once when it finishes draining. */
  reportIn: number;
}
