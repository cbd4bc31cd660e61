import type { PostgresReader } from './postgres.ts';

const SCHEMAS_MAX = 20;

/** The schemas that hold all of these tables or views. The catalog needs no grant. */
export async function schemasHolding(
  reader: PostgresReader,
  relations: readonly string[],
  signal: AbortSignal,
): Promise<string[]> {
  const rows = await reader.rows<{ name: string }>(
    signal,
    `SELECT n.nspname AS name FROM pg_namespace n JOIN pg_class c ON c.relnamespace = n.oid
     WHERE c.relname = ANY($1::name[]) GROUP BY 1 HAVING count(*) = cardinality($1::name[])
     ORDER BY 1 LIMIT ${SCHEMAS_MAX}`,
    [relations],
  );
  return rows.map(({ name }) => name);
}

/** The error for a library whose tables are not in the schema that the settings name. */
export async function notInstalledError(
  reader: PostgresReader,
  library: { name: string; schema: string; relations: readonly string[] },
  signal: AbortSignal,
): Promise<Error> {
  const others = await schemasHolding(reader, library.relations, signal);
  const fix =
    others.length > 0
      ? `It is in ${others.join(', ')}: set schema`
      : `Check the database in the URL, or start ${library.name} once so that it makes them`;
  return new Error(`${reader.address} has no ${library.name} tables in the schema ${library.schema}. ${fix}`);
}

/** Gathers from each schema that the role may read. If it may read none, the refusal is the answer. */
export async function fromReadableSchemas<Item>(
  schemas: readonly string[],
  gather: (schema: string) => Promise<Item[]>,
): Promise<Item[]> {
  const items: Item[] = [];
  const refusals: unknown[] = [];
  for (const schema of schemas) {
    try {
      items.push(...(await gather(schema)));
    } catch (error) {
      if ((error as { code?: string }).code !== '42501') throw error;
      refusals.push(error);
    }
  }
  if (refusals.length > 0 && refusals.length === schemas.length) throw refusals[0];
  return items;
}
