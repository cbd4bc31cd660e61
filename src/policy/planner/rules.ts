/** A margin on one of the demand signals' `levels`. */
export interface Habit {
  level: number;
  margin: number;
}

const MARGINS_BY_LEVEL = [
  [0, 1, 1.4, 2],
  [1.1, 1.2, 1.35, 1.6, 2],
  [1, 1.1, 1.2, 1.35, 1.6, 2],
  [0.8, 1, 1.15, 1.35, 1.7],
  [0.8, 1, 1.2, 1.6],
];

/** A rule keeps at least a floor, and at least what a habit asks. Rules are numbered by floor, then by habit. */
export const HABITS: readonly Habit[] = MARGINS_BY_LEVEL.flatMap((margins, level) =>
  margins.map((margin) => ({ level, margin })),
);

const FLOORS: number[] = [];
for (let floor = 0; floor < 100_000; floor = Math.max(floor + 1, Math.round(floor * 1.25)))
  FLOORS.push(floor);

export const floorOf = (rule: number): number => FLOORS[Math.floor(rule / HABITS.length)] ?? 0;

export function workersByRule(rule: number, levels: readonly number[]): number {
  const habit = HABITS[rule % HABITS.length];
  return Math.max(floorOf(rule), habit ? (levels[habit.level] ?? 0) * habit.margin : 0);
}
