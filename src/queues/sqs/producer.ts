import { randomUUID } from 'node:crypto';
import type { AdapterContext } from '../../contracts/adapter-context.ts';
import type { OutgoingMessage, Producer } from '../../contracts/consumer.ts';
import { encodeBody, withDelay } from './message.ts';
import { BATCH_MAX, type OutgoingEntry, type SqsQueue, withOpenQueue } from './queue.ts';
import type { SqsSettings } from './settings.ts';

const DELAY_MAX_MS = 900_000;
const BODY_MAX_BYTES = 1024 * 1024;
/** Well inside the limit on a whole batch, attributes included. A larger message goes alone. */
const BATCH_BYTES = 200_000;
const GROUP_ID = /^[\x21-\x7e]{1,128}$/;

const sizeOf = ({ MessageBody = '' }: OutgoingEntry): number => Buffer.byteLength(MessageBody);

function toEntry({ name, fifo }: SqsQueue, { body, delayMs, key }: OutgoingMessage): OutgoingEntry {
  const entry = encodeBody(body);
  if (sizeOf(entry) > BODY_MAX_BYTES) {
    throw new Error(
      `a body of ${sizeOf(entry)} bytes is over SQS's limit of 1 MiB. Store it elsewhere and send its address`,
    );
  }
  if (!fifo) {
    if (key !== undefined)
      throw new Error(`${name} is a standard SQS queue, which has no order. Use a FIFO queue, or remove key`);
    if (!delayMs) return entry;
    if (delayMs > DELAY_MAX_MS) throw new Error('SQS delays a job by 15m at most. Shorten delay');
    return withDelay(entry, Math.ceil(delayMs / 1000));
  }
  if (delayMs) throw new Error(`${name} is a FIFO queue, which cannot delay one job. Remove delay`);
  if (key !== undefined && !GROUP_ID.test(key)) {
    throw new Error(
      'an SQS key is 1 to 128 ASCII letters, digits and punctuation marks, with no spaces. Shorten or hash it',
    );
  }
  // Two jobs with the same body are two jobs, and one with no key waits for no other.
  return { ...entry, MessageGroupId: key ?? randomUUID(), MessageDeduplicationId: randomUUID() };
}

function toBatches(entries: readonly OutgoingEntry[]): OutgoingEntry[][] {
  const batches: OutgoingEntry[][] = [];
  let bytes = 0;
  for (const entry of entries) {
    const last = batches.at(-1);
    bytes += sizeOf(entry);
    if (last && last.length < BATCH_MAX && bytes <= BATCH_BYTES) last.push(entry);
    else {
      batches.push([entry]);
      bytes = sizeOf(entry);
    }
  }
  return batches;
}

export function openSqsProducer(settings: SqsSettings, context: AdapterContext): Promise<Producer> {
  return withOpenQueue(settings, context, (queue) => ({
    async send(messages) {
      // All are checked before any is sent.
      const batches = toBatches(messages.map((message) => toEntry(queue, message)));
      const ids: string[] = [];
      for (const batch of batches) ids.push(...(await queue.send(batch)));
      return ids;
    },
    close: () => queue.client.close(),
  }));
}
