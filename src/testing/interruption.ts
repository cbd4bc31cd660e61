import { AsyncLocalStorage } from 'node:async_hooks';
import { JobInterrupted } from '../worker/job.ts';

/** One delivery's passage through the interruptible calls. */
export class Passage {
  readonly #abort = new AbortController();
  readonly #interruptAt: number | undefined;
  points = 0;
  /** Where the worker died, such as `after db.charge`. */
  diedAt: string | undefined;

  constructor(interruptAt: number | undefined) {
    this.#interruptAt = interruptAt;
  }

  get signal(): AbortSignal {
    return this.#abort.signal;
  }

  pass(point: string): void {
    if (this.points++ === this.#interruptAt) {
      this.diedAt = point;
      this.#abort.abort(new JobInterrupted('lease-lost', `the worker died ${point}`));
    }
    // A dead worker runs no catch block, so every later call fails too.
    this.signal.throwIfAborted();
  }
}

export const currentPassage = new AsyncLocalStorage<Passage>();

function callBetweenPoints(name: string, call: () => unknown): unknown {
  const passage = currentPassage.getStore();
  if (!passage) return call();
  const passAfter = (value: unknown): unknown => {
    passage.pass(`after ${name}`);
    return value;
  };
  passage.pass(`before ${name}`);
  const result = call();
  return typeof (result as PromiseLike<unknown> | null)?.then === 'function'
    ? Promise.resolve(result).then(passAfter)
    : passAfter(result);
}

/**
 * Marks where a worker may die: just before and just after each call of a function, or of an object's methods.
 * Outside `checkHandler` it changes nothing.
 */
export function interruptible<Effects extends object>(effects: Effects): Effects {
  return new Proxy(effects, {
    apply: (target, self, args) =>
      callBetweenPoints(`${(target as () => void).name || 'a call'}()`, () =>
        Reflect.apply(target as () => void, self, args),
      ),
    get(target, key) {
      const member: unknown = Reflect.get(target, key);
      if (typeof member !== 'function' || key === 'constructor') return member;
      return (...args: unknown[]) => callBetweenPoints(`${String(key)}()`, () => member.apply(target, args));
    },
  });
}
