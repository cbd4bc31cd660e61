import { restored } from '../saved.ts';
import type { Standing } from './standing.ts';

/** Throughput this far under its recent best may be a collapse that looks like heavier jobs. */
const COLLAPSED_SHARE = 0.5;
const RETRIAL_SECONDS = 120;

interface State {
  lateSince: number | null;
  /** The running trial's size. */
  slots: number | null;
  /** When the latest trial began, and the samples that the belief had then. */
  at: number | null;
  samples: number;
}

/**
 * At one size, slow jobs and a strained dependency look alike. Once the promise looks lost it tries half the size:
 * once for a fleet that has never been measured at less, and whenever throughput collapses in one that cannot grow.
 */
export class HalfTrial {
  readonly state: State;

  constructor(saved?: unknown) {
    this.state = restored<State>({ lateSince: null, slots: null, at: null, samples: 0 }, saved);
  }

  /** In slots. `limited` means that a knee or refusals already bound the fleet. */
  ceiling({ now, presentSlots, concurrency, outlook, settle, record }: Standing, limited: boolean): number {
    const { state } = this;
    const sinceTrial = now - (state.at ?? -Infinity);
    if (state.slots !== null) {
      const learned = record.samples >= state.samples + 2 && record.load < 1.05 * state.slots;
      if (!learned && sinceTrial < Math.max(60, 4 * settle)) return state.slots;
      state.slots = null;
    }
    const oneSize = record.samples >= 3 && (record.leastLoad ?? 0) > 0.6 * record.load;
    const untried = oneSize && !limited && state.at === null;
    const stuck = record.steadySamples >= 3 && presentSlots < 1.2 * record.load;
    const collapsed =
      stuck && sinceTrial > RETRIAL_SECONDS && record.pace < COLLAPSED_SHARE * record.bestPace;
    state.lateSince = outlook >= 1.25 && (untried || collapsed) ? (state.lateSince ?? now) : null;
    if (now - (state.lateSince ?? now) < settle / 2 || presentSlots < 3 * concurrency) return Infinity;
    const slots = Math.ceil(presentSlots / concurrency / 2) * concurrency;
    Object.assign(state, { lateSince: null, slots, at: now, samples: record.samples });
    return slots;
  }
}
