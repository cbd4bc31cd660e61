import { z } from 'zod';
import { parseMoment } from './dates.ts';
import { type Contents, chooseSeries, type Series, type TraceOptions } from './series.ts';
import { quoted, TraceError } from './trace.ts';

const STATISTICS = ['Sum', 'SampleCount', 'Average', 'Maximum', 'Minimum'] as const;

const amount = z.number().min(0);
const timestamp = z
  .union([z.number(), z.string().transform((text) => parseMoment(text)?.dmy)])
  .pipe(z.number('is not a time'));

const metricData = z.object({
  NextToken: z.string().nullish(),
  MetricDataResults: z.array(
    z
      .object({
        Id: z.string().default(''),
        Label: z.string().optional(),
        StatusCode: z.string().default('Complete'),
        Timestamps: z.array(timestamp),
        Values: z.array(amount),
      })
      .refine(
        ({ Timestamps, Values }) => Timestamps.length === Values.length,
        'needs a value for each timestamp',
      ),
  ),
});

const metricStatistics = z.object({
  Label: z.string().default('Datapoints'),
  Datapoints: z.array(
    z.object({
      Timestamp: timestamp,
      Unit: z.string().optional(),
      Sum: amount.optional(),
      SampleCount: amount.optional(),
      Average: amount.optional(),
      Maximum: amount.optional(),
      Minimum: amount.optional(),
    }),
  ),
});

const sample = z
  .union([z.string(), z.number(), z.null()])
  .transform((written) => (/^([+-]?Inf|NaN|null|)$/.test(String(written)) ? null : Number(written)))
  .pipe(amount.nullable());
const rangeQuery = z.object({
  result: z.array(
    z.object({
      metric: z.record(z.string(), z.string()).default({}),
      values: z.array(
        z.tuple([z.number(), sample]),
        'is missing. Export /api/v1/query_range, not an instant query',
      ),
    }),
  ),
});

function checked<Value>(schema: z.ZodType<Value>, json: unknown): Value {
  const { data, error } = schema.safeParse(json);
  const [issue] = error?.issues ?? [];
  if (issue) throw new TraceError(`${z.core.toDotPath(issue.path)}: ${issue.message}`);
  return data as Value;
}

function fromMetricData(json: unknown, notes: string[]): Series[] {
  const { MetricDataResults: results, NextToken } = checked(metricData, json);
  // The pages of one result repeat its id and label, and may overlap.
  const merged = new Map<string, { name: string; points: Map<number, number>; status: string }>();
  for (const { Id, Label = Id, StatusCode, Timestamps, Values } of results) {
    if (StatusCode !== 'Complete' && StatusCode !== 'PartialData') {
      throw new TraceError(`CloudWatch answered ${quoted(StatusCode)} for ${quoted(Label)}. Export it again`);
    }
    const key = JSON.stringify([Id, Label]);
    const points = merged.get(key)?.points ?? new Map<number, number>();
    for (const [index, time] of Timestamps.entries()) points.set(time, Values[index] as number);
    const isShared = results.some((other) => other.Label === Label && other.Id !== Id);
    merged.set(key, { name: isShared ? `${Id} ${Label}` : Label, points, status: StatusCode });
  }
  if (NextToken || [...merged.values()].some(({ status }) => status === 'PartialData')) {
    notes.push('CloudWatch had more data than this reply holds.');
  }
  return [...merged.values()].map(({ name, points }) => ({
    name,
    times: [...points.keys()],
    values: [...points.values()],
  }));
}

function fromMetricStatistics(json: unknown): Series[] {
  const { Label, Datapoints: points } = checked(metricStatistics, json);
  const present = STATISTICS.filter((statistic) => points.some((point) => statistic in point));
  if (points.length > 0 && present.length === 0)
    throw new TraceError('it has no Sum. Export it with --statistics Sum');
  return (present.includes('Sum') ? (['Sum'] as const) : present).map((statistic) => ({
    name: `${Label} ${statistic}`,
    statistic,
    unit: points[0]?.Unit?.replace(/^(Count|None)$/, '') || undefined,
    times: points.map(({ Timestamp }) => Timestamp),
    values: points.map((point) => point[statistic] ?? Number.NaN),
  }));
}

function fromRangeQuery(json: unknown): Series[] {
  return checked(rangeQuery, json).result.map(({ metric: { __name__ = '', ...labels }, values }) => {
    const pairs = Object.entries(labels).map(([label, value]) => `${label}=${value}`);
    return {
      name: `${__name__}${pairs.length > 0 || !__name__ ? `{${pairs.join(',')}}` : ''}`,
      isQueryResult: true,
      times: values.map(([time]) => time),
      values: values.map(([, value]) => value ?? Number.NaN),
    };
  });
}

function parseJson(text: string): Record<string, unknown> {
  try {
    return JSON.parse(text);
  } catch (error) {
    const { message } = error as Error;
    const position = /position (\d+)/.exec(message)?.[1];
    const line = position ? `line ${text.slice(0, Number(position)).split('\n').length}: ` : '';
    throw new TraceError(`${line}it is not valid JSON: ${quoted(message)}. Save one whole reply, as UTF-8`);
  }
}

/** CloudWatch's two replies, and Prometheus's. */
export function readJsonExport(content: Buffer, options: TraceOptions): Contents {
  const json = parseJson(new TextDecoder().decode(content));
  const notes: string[] = [];
  const found = (format: string, series: Series[]): Contents => {
    if (series.every(({ times }) => times.length === 0)) {
      throw new TraceError("it has no data points. Check the query's names, dimensions and time range");
    }
    return { format, isDated: true, notes, series: chooseSeries(series, options) };
  };
  if (options.values === 'rows')
    throw new TraceError('it holds metrics, not a row for each job. Leave out --values rows');
  if ('MetricDataResults' in json) return found('CloudWatch get-metric-data', fromMetricData(json, notes));
  if ('Datapoints' in json) return found('CloudWatch get-metric-statistics', fromMetricStatistics(json));
  if (json.status === 'error')
    throw new TraceError(
      `Prometheus answered with an error: ${quoted(String(json.error))}. Correct the query`,
    );
  const data = json.data ?? json;
  if (typeof data === 'object' && 'result' in data)
    return found('a Prometheus range query', fromRangeQuery(data));
  throw new TraceError(
    "this JSON is not from CloudWatch's get-metric-data or get-metric-statistics, or from Prometheus's query_range. Export one of those, or a CSV file",
  );
}
