import { createReadStream } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { CsvError, parse } from 'csv-parse/sync';
import { UsageError } from '../cli/command.ts';
import { countJobs, type Load } from './load.ts';

const FILE_BYTES_MAX = 5 * 2 ** 20;
const JOBS_MAX = 1_000_000;
const DELIMITERS = [',', ';', '\t', '|'];
/** How far down a header is looked for, past titles and notes. */
const HEADER_ROWS_MAX = 50;
const SHAPE = 'A trace is a CSV file with the header seconds,arrivals and rows such as 60,125';

interface Row {
  line: number;
  cells: string[];
}

interface Layout {
  delimiter: string;
  /** Zero when there is no header. */
  headerLine: number;
  width: number;
  secondsColumn: number;
  arrivalsColumn: number;
}

function readRows(content: Buffer, delimiter: string, headOnly: boolean): Row[] {
  const rows: Row[] = [];
  parse(content, {
    delimiter,
    record_delimiter: ['\r\n', '\n', '\r'],
    bom: true,
    relax_column_count: true,
    relax_quotes: true,
    skip_records_with_error: headOnly,
    ...(headOnly && { to_line: HEADER_ROWS_MAX }),
    on_record(record: string[], { lines }) {
      const cells = record.map((cell) => cell.trim().replace(/^"(.*)"$/, '$1'));
      // Without the space, it may be a spreadsheet's #N/A.
      const isComment = /^#+(\s|$)/.test(cells[0] ?? '');
      if (cells.some(Boolean) && !isComment) rows.push({ line: lines, cells });
      return null;
    },
  });
  return rows;
}

function findLayout(content: Buffer): Layout | undefined {
  const heads = DELIMITERS.map((delimiter) => ({ delimiter, rows: readRows(content, delimiter, true) }));
  for (const { delimiter, rows } of heads) {
    for (const { line, cells } of rows) {
      const names = cells.map((cell) => cell.toLowerCase());
      const [secondsColumn, arrivalsColumn] = [names.indexOf('seconds'), names.indexOf('arrivals')];
      if (secondsColumn < 0 || arrivalsColumn < 0) continue;
      return {
        delimiter,
        headerLine: line,
        width: cells.findLastIndex(Boolean) + 1,
        secondsColumn,
        arrivalsColumn,
      };
    }
  }
  const bare = heads.find(({ rows }) => /^\d[\d.,]* \d[\d.,]*$/.test(rows[0]?.cells.join(' ') ?? ''));
  return bare && { delimiter: bare.delimiter, headerLine: 0, width: 2, secondsColumn: 0, arrivalsColumn: 1 };
}

/** Throws what is wrong with the cell. Files with other delimiters often come from places that write 0,5. */
function readNumber(cell: string, delimiter: string): number {
  if (delimiter !== ',' && /^[1-9]\d{0,2}[.,]\d{3}$/.test(cell)) {
    throw new Error(
      'can be read two ways. Write it with no thousands separator, or with other than three decimals',
    );
  }
  const grouped = /^[1-9]\d{0,2}([,\s'’]\d{3})+(\.\d+)?$/.test(cell);
  const plain = grouped ? cell.replace(/[,\s'’]/g, '') : cell.replace(',', '.');
  const value = /^\+?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain) ? Number(plain) : Number.NaN;
  if (!Number.isFinite(value))
    throw new Error('is not a number of zero or more. Correct it, or remove the row');
  return value;
}

function readPoint(
  { line, cells }: Row,
  layout: Layout,
  path: string,
): { line: number; at: number; jobs: number } {
  const fault = (message: string): Error => new UsageError(`${path}, line ${line}: ${message}`);
  if (cells.slice(layout.width).some(Boolean)) {
    throw fault(`there are more than ${layout.width} cells. Write numbers with no commas, as in 1250 or 0.5`);
  }
  const read = (name: string, column: number): number => {
    const cell = cells[column] ?? '';
    try {
      return readNumber(cell, layout.delimiter);
    } catch (error) {
      throw fault(`${name} ${JSON.stringify(cell.slice(0, 40))} ${(error as Error).message}`);
    }
  };
  const at = read('seconds', layout.secondsColumn);
  const jobs = read('arrivals', layout.arrivalsColumn);
  if (!Number.isInteger(jobs))
    throw fault(`arrivals ${jobs} is not a whole number. Give a count, not a rate`);
  return { line, at, jobs };
}

function parseTrace(content: Buffer, path: string): Load {
  const layout = findLayout(content);
  if (!layout) throw new UsageError(`${path} has no seconds and arrivals columns. ${SHAPE}`);
  const points = readRows(content, layout.delimiter, false)
    .filter(
      ({ line, cells }) =>
        line > layout.headerLine && cells[layout.secondsColumn]?.toLowerCase() !== 'seconds',
    )
    .map((row) => readPoint(row, layout, path))
    .sort((a, b) => a.at - b.at);
  const gaps = points.slice(1).map(({ at, line }, index) => {
    const before = points[index] as (typeof points)[number];
    if (at > before.at) return at - before.at;
    throw new UsageError(
      `${path}, line ${line}: second ${at} is also on line ${before.line}. Add them up, or remove one`,
    );
  });
  // A longer gap than the usual one is a stretch with no arrivals, whose rows were left out.
  const usualGap = gaps.toSorted((a, b) => a - b)[Math.floor((gaps.length - 1) / 2)] ?? 1;
  const firstAt = points[0]?.at ?? 0;
  return points.map(({ at, jobs }, index) => ({
    atSeconds: at - firstAt,
    lengthSeconds: Math.min(usualGap, gaps[index] ?? usualGap),
    jobs,
  }));
}

/** Reads a `seconds,arrivals` file, in which each row counts the jobs from its time to the next row's. */
export async function readTraceFile(path: string): Promise<Load> {
  const content = await buffer(createReadStream(path, { end: FILE_BYTES_MAX })).catch((error) => {
    throw new UsageError(`The trace ${path} cannot be read (${error.code}). Give the path of a CSV file`);
  });
  if (content.length > FILE_BYTES_MAX) throw new UsageError(`${path} is over 5 MB. Play a part of it`);
  let load: Load;
  try {
    load = parseTrace(content, path);
  } catch (error) {
    throw error instanceof CsvError ? new UsageError(`${path}: ${error.message}. ${SHAPE}`) : error;
  }
  const jobs = countJobs(load);
  if (jobs === 0) throw new UsageError(`${path} has no arrivals. ${SHAPE}`);
  if (jobs > JOBS_MAX)
    throw new UsageError(
      `${path} has ${jobs} jobs, and the demo plays at most ${JOBS_MAX}. Play a part of it`,
    );
  return load;
}
