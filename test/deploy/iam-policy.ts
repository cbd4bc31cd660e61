import { readFileSync } from 'node:fs';

export function policyActions(name: string): string[] {
  const path = new URL(`../../deploy/iam/${name}.json`, import.meta.url);
  const policy = JSON.parse(readFileSync(path, 'utf8')) as { Statement: Array<{ Action: string[] }> };
  return policy.Statement.flatMap(({ Action }) => Action).sort();
}
