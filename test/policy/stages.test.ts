import { describe, expect, it } from 'vitest';
import { ArrivalHistory } from '../../src/policy/estimator/arrivals.ts';
import { Counters } from '../../src/policy/estimator/counters.ts';
import { JobTime } from '../../src/policy/estimator/job-time.ts';
import { StartupTracker } from '../../src/policy/estimator/startup.ts';
import { type Moment, Timeline } from '../../src/policy/estimator/timeline.ts';
import { KneeBelief } from '../../src/policy/governor/knee-belief.ts';
import { horizonFor, workersForDeadlines } from '../../src/policy/planner/deadlines.ts';
import { RecentPeak } from '../../src/policy/planner/recent-peak.ts';

const moment = (now: number): Moment => ({ now, interval: 5, broken: false, offset: 0 });
const queue = {
  name: 'q',
  finishWithin: 100,
  jobTime: undefined,
  concurrency: 1,
  sharesSlots: true,
  backlogPerWorker: undefined,
};

describe('the timeline', () => {
  it('never goes back, and bounds a leap', () => {
    const timeline = new Timeline();
    expect([100, 102, 102, 50, 52, 1e9].map((at) => timeline.advance(at).now)).toEqual([
      0, 2, 2, 4, 6, 86_406,
    ]);
  });
});

describe('counters', () => {
  const span = { seconds: 5, busy: 10, growth: 3 };

  it('treats a reset as unknown, and carries on from it', () => {
    const counters = new Counters();
    const tallies = [100, 120, 4, 9].map((completed, tick) =>
      counters.read({ waiting: 0, completed }, moment(tick * 5), span),
    );
    expect(tallies.map((tally) => tally?.completed)).toEqual([undefined, 20, undefined, 5]);
  });

  it('works out completions from arrivals', () => {
    const counters = new Counters();
    counters.read({ waiting: 0, arrived: 10 }, moment(0));
    expect(counters.read({ waiting: 3, arrived: 30 }, moment(5), span)?.completed).toBe(17);
  });
});

describe('job time', () => {
  it('is busy time over finished attempts', () => {
    const jobTime = new JobTime(queue);
    for (let span = 0; span < 20; span++) jobTime.learn(40, 20, 5, 'sampled');
    expect(jobTime.seconds).toBeCloseTo(2, 1);
  });

  it('rises while nothing finishes, but not with the number of jobs running', () => {
    const jobTime = new JobTime(queue);
    jobTime.learn(100 * 60, 0, 60, 'exact');
    expect(jobTime.seconds).toBe(120);
  });

  it('follows the slope of a draining backlog where there are no counters', () => {
    const jobTime = new JobTime(queue);
    for (let span = 0; span < 20; span++) jobTime.infer(200, 400, 5);
    expect(jobTime.seconds).toBeCloseTo(0.55, 1);
  });
});

describe('start-up time', () => {
  it('runs from request to ready, and ignores workers found starting', () => {
    const tracker = new StartupTracker(undefined, 90);
    const see = (now: number, ready: number, starting: number) =>
      tracker.observe(moment(now), { ready, starting, draining: 0 });
    see(0, 0, 1);
    see(5, 1, 0);
    expect(tracker.known).toBeUndefined();
    tracker.decided(2);
    for (let now = 10; now <= 25; now += 5) see(now, 1, 2);
    see(30, 3, 0);
    expect(tracker.known).toBe(22.5);
  });

  it('learns nothing from requests that are not obeyed', () => {
    const tracker = new StartupTracker(30, 90);
    for (let now = 0; now < 600; now += 5) {
      expect(tracker.observe(moment(now), { ready: 2, starting: 0, draining: 0 })).toMatchObject({
        startup: 30,
        pending: [],
        overdue: 0,
      });
      tracker.decided(10);
    }
  });
});

describe('the arrival history', () => {
  it('dates a backlog closely in bounded memory', () => {
    const history = new ArrivalHistory();
    for (let now = 1; now <= 10_000; now++) history.add(now, 3);
    expect(history.state.ends.length).toBeLessThanOrEqual(40);
    expect(history.oldestAge(10_000, 6000)).toBeCloseTo(2000, 0);
    expect(history.amountSince(9000)).toBeCloseTo(3000, 0);
  });
});

describe('planning to deadlines', () => {
  const horizon = horizonFor(88, 2, 20, 5);
  const plan = (age: number, ready: number, pending: number[] = []): number =>
    workersForDeadlines(600, { ages: [age], behind: [0] }, { ready, pending }, horizon, 0);

  it('spreads work over the time that is left', () => expect(plan(0, 50)).toBe(600 / 60));
  it('allows for new workers starting late', () => expect(plan(0, 0)).toBe(600 / 40));
  it('asks for no more when enough are on their way', () => expect(plan(0, 0, [20, 15])).toBe(15));
  it('clears lost work soon after new workers arrive, not at once', () =>
    expect(plan(500, 0)).toBe(600 / 10));
});

describe('a recent peak', () => {
  it('holds for its window and then lets go', () => {
    const peak = new RecentPeak(80);
    expect([peak.add(0, 9), peak.add(75, 1), peak.add(100, 2)]).toEqual([9, 9, 2]);
  });
});

describe('the belief about the knee', () => {
  const after = (loads: number[], jobTimeAt: (load: number, index: number) => number): number => {
    const belief = new KneeBelief(400);
    for (const [index, load] of loads.entries())
      belief.update({ load, jobTime: jobTimeAt(load, index), doubt: 0.08, seconds: 5 });
    return belief.knee(0.7);
  };
  const rising = [10, 10, 20, 20, 40, 40, 80, 80, 160, 160];

  it('finds where job time starts to grow', () => {
    expect(after(rising, (load) => Math.max(1, load / 40) ** 1.2)).toSatisfy(
      (knee: number) => knee > 32 && knee < 55,
    );
  });
  it('finds none where job time is flat', () => expect(after(rising, () => 1)).toBe(Infinity));
  it('finds none where jobs get heavier at every load', () => {
    expect(after([...rising, 160, 160, 40, 40, 160], (_, index) => (index < 10 ? 1 : 3))).toBe(Infinity);
  });
});
