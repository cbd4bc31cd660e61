import Sqlite from 'libsql';
import { describe, expect, it } from 'vitest';
import {
  checkHandler,
  type HandlerCheck,
  type HandlerCheckError,
  interruptible,
} from '../../src/testing/index.ts';
import { once } from '../../src/worker.ts';

interface Payment {
  id: string;
  account: string;
  cents: number;
}

const PAYMENTS: Payment[] = [
  { id: 'p1', account: 'a', cents: 100 },
  { id: 'p2', account: 'b', cents: 20 },
  { id: 'p3', account: 'a', cents: 3 },
];

class Bank {
  readonly #seen = new Set<string>();
  readonly balances: Record<string, number> = {};

  async hasSeen(id: string): Promise<boolean> {
    return this.#seen.has(id);
  }

  async markSeen(id: string): Promise<void> {
    this.#seen.add(id);
  }

  async credit({ account, cents }: Payment): Promise<void> {
    this.balances[account] = (this.balances[account] ?? 0) + cents;
  }

  async set({ account, cents }: Payment): Promise<void> {
    this.balances[account] = cents;
  }
}

function check(
  handle: (bank: Bank, payment: Payment) => Promise<void>,
  options: Partial<HandlerCheck<Payment>> = {},
) {
  const setUp = () => {
    const bank = interruptible(new Bank());
    return { handle: ({ body }: { body: Payment }) => handle(bank, body), state: () => bank.balances };
  };
  return checkHandler({ jobs: PAYMENTS, setUp, ...options }).catch((error: HandlerCheckError) => error);
}

async function markThenCredit(bank: Bank, payment: Payment): Promise<void> {
  if (await bank.hasSeen(payment.id)) return;
  await bank.markSeen(payment.id);
  await bank.credit(payment);
}

describe('checkHandler', () => {
  it('shows a handler that is not idempotent with one job delivered twice', async () => {
    const error = await check((bank, payment) => bank.credit(payment), { faults: { interruption: false } });
    const job = error?.schedule[0]?.job;
    expect(error?.schedule).toEqual([{ job }, { job }]);
  });

  it('finds the point at which a crash loses work', async () => {
    const error = await check(markThenCredit, { faults: { duplicates: false } });
    expect(error?.schedule).toHaveLength(1);
    expect(error?.message).toMatch(
      /1\. job \d is interrupted after markSeen\(\)\n {2}2\. job \d completes\n/,
    );
    expect(error?.actual).toEqual({});
  });

  it('finds a race between two workers with one job', async () => {
    const error = await check(markThenCredit, { faults: { interruption: false } });
    expect(error?.schedule).toEqual([{ job: expect.any(Number), overlap: true }]);
  });

  it('finds a need for order, unless the queue keeps it', async () => {
    const set = (bank: Bank, payment: Payment): Promise<void> => bank.set(payment);
    expect((await check(set))?.schedule).toEqual([{ job: 2 }, { job: 0 }]);
    expect(await check(set, { keyOf: ({ account }) => account })).toBeUndefined();
    expect(await check(set, { faults: { reordering: false } })).toBeUndefined();
  });

  it('gives the same failure for the same seed', async () => {
    const first = await check(markThenCredit, { seed: 9 });
    expect(first?.message).toContain('seed 9');
    expect((await check(markThenCredit, { seed: 9 }))?.message).toBe(first?.message);
  });

  it('passes a handler that uses once', async () => {
    const setUp = () => {
      const database = new Sqlite(':memory:');
      database.exec('CREATE TABLE credits (account, cents)');
      const creditOnce = once({ type: 'sqlite', database });
      const credit = interruptible(({ account, cents }: Payment) =>
        database.prepare('INSERT INTO credits VALUES (?, ?)').run(account, cents),
      );
      return {
        handle: ({ body }: { body: Payment }) => creditOnce(body.id, () => credit(body)),
        state: () => database.prepare('SELECT * FROM credits ORDER BY 1, 2').all(),
        close: () => creditOnce.close(),
      };
    };
    await expect(checkHandler({ jobs: PAYMENTS, setUp, runs: 40 })).resolves.toBeUndefined();
  });

  it('refuses a check that could not fail, or could not pass', async () => {
    const withSubject = (handle: () => unknown, state: () => unknown) =>
      checkHandler({ jobs: [1], setUp: () => ({ handle, state }) });
    let runs = 0;
    await expect(
      withSubject(
        () => 1,
        () => 1,
      ),
    ).rejects.toThrow(/nowhere to interrupt/);
    await expect(
      withSubject(
        () => 1,
        () => undefined,
      ),
    ).rejects.toThrow(/state\(\) returned nothing/);
    await expect(
      withSubject(
        () => 1,
        () => runs++,
      ),
    ).rejects.toThrow(/Two clean runs/);
    await expect(
      withSubject(
        () => Promise.reject(new Error('typo')),
        () => 1,
      ),
    ).rejects.toThrow(/no faults.*typo/);
  });
});
