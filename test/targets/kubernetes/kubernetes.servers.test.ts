import { afterAll, beforeAll } from 'vitest';
import { type ControlPlane, startControlPlane } from '../../servers/kubernetes.ts';
import { describeConformance } from './conformance-cases.ts';

// A control plane is slow to start, so one file runs every case that needs one.
let plane: ControlPlane;

beforeAll(async () => {
  plane = await startControlPlane({ hpaSyncSeconds: 1 });
});
afterAll(() => plane?.close());

describeConformance(() => plane);
