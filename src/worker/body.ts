import type { StandardSchemaV1 } from '@standard-schema/spec';
import { NeverRetry } from './job.ts';

/** `json` gives the parsed value, `text` a string and `bytes` a Buffer. */
export type BodyFormat = 'json' | 'text' | 'bytes';

const OPENS_AS_JSON = /^\s*[[{]/;

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Bytes go as they are, and anything else as JSON. */
export function encodeBody(body: unknown): Buffer {
  if (body instanceof Uint8Array) return Buffer.from(body);
  const json = JSON.stringify(body);
  if (json === undefined) throw new TypeError(`a job's body must be JSON or bytes, not ${typeof body}`);
  return Buffer.from(json);
}

function decodeText(body: Buffer | string, format: BodyFormat | undefined): string {
  try {
    return typeof body === 'string' ? body : utf8.decode(body);
  } catch {
    const expected = format === 'text' ? 'UTF-8' : 'JSON or other UTF-8 text';
    throw new NeverRetry(`the body is not ${expected}. If that is as intended, set format to 'bytes'`);
  }
}

/** With no format, plain text is given as it is, but a broken JSON object or array is still refused. */
export function decodeBody(body: Buffer | string, format: BodyFormat | undefined): unknown {
  // A copy, so that a handler that changes it cannot change a dead letter.
  if (format === 'bytes') return Buffer.from(body);
  const text = decodeText(body, format);
  if (format === 'text') return text;
  try {
    return JSON.parse(text);
  } catch (error) {
    if (format === undefined && !OPENS_AS_JSON.test(text)) return text;
    // The parser's message can quote the body, and this one is logged.
    const place = / at position \d+/.exec((error as Error).message)?.[0] ?? '';
    throw new NeverRetry(
      `the body is not JSON${place}. If that is as intended, set format to 'text' or 'bytes'`,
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
