import { z } from 'zod';
import { openEndpoint } from '../connections/http-endpoint.ts';
import { gaugeNumber } from '../connections/measured-reading.ts';
import { prometheusShape, requirePrometheusValue } from '../connections/prometheus.ts';
import { text } from '../settings/scalars.ts';
import { serverAddress } from '../settings/secrets.ts';
import type { GaugeType } from './gauge-type.ts';

const schema = z.strictObject({
  type: z.literal('prometheus').describe('A number from a Prometheus query.'),
  ...prometheusShape,
  query: text.describe('PromQL that gives one series or a scalar.'),
});

export const prometheusGauge = {
  type: 'prometheus' as const,
  schema,
  label: ({ url }) => `a Prometheus query on ${serverAddress(url)}`,
  async open(settings, context) {
    const endpoint = openEndpoint(settings, context);
    const what = `the result of the query on ${endpoint.address}`;
    return {
      read: async (signal) =>
        gaugeNumber(await requirePrometheusValue(endpoint, settings.query, signal), what),
      async close() {},
    };
  },
} satisfies GaugeType<typeof schema>;
