import type { World } from './world.ts';

const POINTS_MAX = 600;

/** A stretch of a run. Workers, age and jobs in flight are its highest. */
export interface Point {
  seconds: number;
  arrived: number;
  workers: number;
  oldestAge: number;
  inFlight: number;
}

/** A run's history in a bounded number of points: when it is full, neighbours are merged. */
export class Timeline {
  points: Point[] = [];
  #stepsPerPoint = 1;
  #steps = 0;
  #last = { now: 0, arrived: 0 };

  record({ now, arrived, workers, oldestAge, inFlight }: World): void {
    const point = {
      seconds: now - this.#last.now,
      arrived: arrived - this.#last.arrived,
      workers: workers.size + workers.draining.length,
      oldestAge,
      inFlight,
    };
    this.#last = { now, arrived };
    if (this.#steps++ % this.#stepsPerPoint > 0) {
      this.points.push(merged(this.points.pop() as Point, point));
      return;
    }
    if (this.points.length === POINTS_MAX) {
      const all = this.points;
      this.points = all.flatMap((each, at) => (at % 2 === 0 ? [merged(each, all[at + 1] as Point)] : []));
      this.#stepsPerPoint *= 2;
    }
    this.points.push(point);
  }
}

const merged = (a: Point, b: Point): Point => ({
  seconds: a.seconds + b.seconds,
  arrived: a.arrived + b.arrived,
  workers: Math.max(a.workers, b.workers),
  oldestAge: Math.max(a.oldestAge, b.oldestAge),
  inFlight: Math.max(a.inFlight, b.inFlight),
});
