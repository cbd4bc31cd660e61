/** Something that a worker's operator should hear of. No message holds a secret. */
export interface WorkerEvent {
  kind:
    | 'job-failed'
    | 'dead-letter'
    | 'lease-lost'
    | 'handler-stuck'
    | 'slowed'
    | 'resumed'
    | 'broker-error'
    | 'drain-incomplete'
    | 'report-failed'
    | 'warning';
  message: string;
  jobId?: string;
  /** For a warning: a stable word, such as `broker-timeout-below-p99`. */
  code?: string;
  /** For a failed job or a dead letter: what was thrown, untouched. */
  error?: unknown;
}

export type Emit = (event: WorkerEvent) => void;

const logToStderr: Emit = ({ message }) => console.error(`tidewright: ${message}`);

/** A listener that throws or rejects must not stop the worker. */
export function guardListener(listener: (event: WorkerEvent) => unknown = logToStderr): Emit {
  return (event) => {
    (async () => listener(event))().catch(() => logToStderr(event));
  };
}
