import { expect, it } from 'vitest';
import type { ControllerStatus, FleetStatus } from '../../src/controller/status.ts';
import { troubleFirst } from '../../src/dashboard/health.ts';
import { type Panel, scaleTop, stacked } from '../../src/dashboard/panels.ts';
import { fixedWindow, linkTo, parseRoute } from '../../src/dashboard/route.ts';

const NOW_MS = Date.parse('2026-03-01T03:00:00Z');

it('puts the fleets in trouble first, and never calls an unseen fleet healthy', () => {
  const fleet = (changes: Partial<FleetStatus>): FleetStatus =>
    ({
      lookedAtMs: NOW_MS,
      finishWithin: 60,
      attainment: 0.99,
      queue: { waiting: 3 },
      size: { ready: 1, starting: 0, draining: 0 },
      conditions: [],
      ...changes,
    }) as FleetStatus;
  const fleets = {
    a: fleet({ queue: { waiting: 0 }, size: { ready: 0, starting: 0, draining: 0 } }),
    b: fleet({}),
    c: fleet({ conditions: [{ code: 'scaling-harm', message: '', sinceMs: 0 }] }),
    d: fleet({
      attainmentWindows: [{ seconds: 3600, onTime: 9, late: 1, share: 0.9, allowanceLeft: -9, exact: true }],
    }),
    e: fleet({ queue: undefined }),
    f: fleet({ lookedAtMs: NOW_MS - 60_000 }),
  };
  const status: ControllerStatus = {
    atMs: NOW_MS,
    intervalSeconds: 5,
    dryRun: false,
    fleets,
    budgets: [],
    conditions: [],
  };
  expect(troubleFirst(status).map(({ health }) => health.label)).toEqual([
    'Queue unknown',
    'Last seen 60s ago',
    'Scaling does harm',
    'Missed this hour',
    'On time',
    'Idle',
  ]);
});

it('keeps a view in its link, and drops what it cannot read', () => {
  const route = {
    fleet: 'orders.eu',
    range: '6h' as const,
    zoom: { fromMs: NOW_MS - 5000, toMs: NOW_MS },
    atMs: NOW_MS - 123,
  };
  expect(parseRoute(linkTo(route))).toEqual(route);
  expect(parseRoute('#/fleets/orders?range=toString&at=soon&from=2026-03-02&to=2026-03-01')).toEqual({
    fleet: 'orders',
  });
});

it("still shows a link's moment once it has left the live window", () => {
  const route = { fleet: 'orders', atMs: NOW_MS };
  expect(fixedWindow(route, NOW_MS + 60_000)).toBeUndefined();
  expect(fixedWindow(route, NOW_MS + 86_400_000)).toEqual({
    fromMs: NOW_MS - 450_000,
    toMs: NOW_MS + 450_000,
  });
});

it('stacks areas, and keeps a far limit from flattening them', () => {
  const trace = (look: 'area' | 'limit', ...values: Array<number | null>) => ({
    label: '',
    colour: '',
    look,
    values,
  });
  const panel: Panel = {
    title: '',
    unit: 'count',
    missing: '',
    traces: [trace('area', 4, null), trace('area', 1, null), trace('limit', 200, 200)],
  };
  expect(stacked(panel.traces)[1]).toEqual([5, null]);
  expect(scaleTop(panel)).toBeCloseTo(5.6);
});
