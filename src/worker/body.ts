import type { StandardSchemaV1 } from '@standard-schema/spec';
import { describeError } from '../settings/secrets.ts';
import { NeverRetry } from './job.ts';

/** `json` gives the parsed value, `text` a string and `bytes` a Buffer. */
export type BodyFormat = 'json' | 'text' | 'bytes';

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Bytes go as they are, and anything else as JSON. */
export function encodeBody(body: unknown): Buffer {
  if (body instanceof Uint8Array) return Buffer.from(body);
  const json = JSON.stringify(body);
  if (json === undefined) throw new TypeError(`a job's body must be JSON or bytes, not ${typeof body}`);
  return Buffer.from(json);
}

export function decodeBody(body: Buffer | string, format: BodyFormat): unknown {
  // A copy, so that a handler that changes it cannot change a dead letter.
  if (format === 'bytes') return Buffer.from(body);
  try {
    const text = typeof body === 'string' ? body : utf8.decode(body);
    return format === 'text' ? text : JSON.parse(text);
  } catch (error) {
    const [expected, others] = format === 'json' ? ['JSON', "'text' or 'bytes'"] : ['UTF-8', "'bytes'"];
    throw new NeverRetry(
      `the body is not ${expected} (${describeError(error)}). If that is as intended, set format to ${others}`,
    );
  }
}

function describeIssue({ path = [], message }: StandardSchemaV1.Issue): string {
  const keys = path.map((part) => String(typeof part === 'object' ? part.key : part));
  return keys.length > 0 ? `${keys.join('.')}: ${message}` : message;
}

export async function validateBody(schema: StandardSchemaV1, body: unknown): Promise<unknown> {
  const result = await schema['~standard'].validate(body);
  if (!result.issues) return result.value;
  throw new NeverRetry(`the body is not valid: ${result.issues.slice(0, 10).map(describeIssue).join('; ')}`);
}
