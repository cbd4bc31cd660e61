import type { RecordsBatch } from '@platformatic/kafka';
import { expect, it } from 'vitest';
import { firstRecord } from '../../../src/queues/kafka/cluster.ts';

const MARKER = 0x30;
const LOG_APPEND_TIME = 0x08;

/** Its records are a second apart, from 1,000,000 ms. */
function batch(firstOffset: number, offsetDeltas: number[], attributes = 0): RecordsBatch {
  return {
    firstOffset: BigInt(firstOffset),
    lastOffsetDelta: offsetDeltas.at(-1),
    attributes,
    firstTimestamp: 1_000_000n,
    maxTimestamp: 9_000_000n,
    records: offsetDeltas.map((offsetDelta) => ({ offsetDelta, timestampDelta: BigInt(offsetDelta * 1000) })),
  } as RecordsBatch;
}

it.each([
  ['in the middle of a batch', [batch(8, [0, 1, 2, 3])], 10, 1_002_000],
  ['past a gap left by compaction', [batch(8, [0, 7])], 15, 1_007_000],
  ["with the broker's time", [batch(10, [0], LOG_APPEND_TIME)], 10, 9_000_000],
  ["past a transaction's marker", [batch(10, [0], MARKER), batch(11, [0])], 11, 1_000_000],
  ['nowhere when only a marker is left', [batch(10, [0], MARKER)], 11, undefined],
])('finds the first record from offset 10 %s', (_, batches, offset, timestampMs) => {
  expect(firstRecord(batches, 10)).toEqual({ offset, timestampMs });
});
