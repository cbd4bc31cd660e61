/** The call or the configuration is wrong: exit 2. Any other error is a failure: exit 1. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}

/** Flags that many commands share. */
export interface CommonFlags {
  /** The configuration file, if one was named with `-c`. */
  config?: string;
  /** A controller that runs elsewhere. */
  url?: string;
  json?: boolean;
}

export function printJson(value: unknown): void {
  console.log(JSON.stringify(value, null, 2));
}
