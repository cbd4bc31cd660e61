import type { JSX } from 'preact';
import type { BudgetStatus } from '../controller/budgets/ledger.ts';
import { figure } from '../explain/wording.ts';
import { Card } from './parts.tsx';
import { linkTo } from './route.ts';

const HOLDER_COLOURS = ['blue', 'teal', 'violet', 'amber', 'grey'];

function Budget({ dependency, unit, used, allowed, configured, holders }: BudgetStatus): JSX.Element {
  const held = Object.entries(holders)
    .map(([fleet, amount], index) => ({
      fleet,
      amount,
      color: `var(--${HOLDER_COLOURS[index % HOLDER_COLOURS.length]})`,
    }))
    .filter(({ amount }) => amount > 0);
  return (
    <li>
      <p class="split">
        <strong>{dependency}</strong>
        <span class={used >= allowed || allowed < configured ? 'ink warn' : 'soft'}>
          {figure(used)} of {figure(allowed)} {unit}
          {allowed < configured && `, lowered from ${figure(configured)}`}
        </span>
      </p>
      <span class="meter tall" aria-hidden="true">
        {held.map(({ fleet, amount, color }) => (
          <span
            key={fleet}
            style={{ width: `${(amount / Math.max(used, configured)) * 100}%`, background: color }}
          />
        ))}
      </span>
      <p class="legend">
        {held.map(({ fleet, amount, color }) => (
          <span key={fleet}>
            <i class="swatch area" style={{ color }} />
            <a href={linkTo({ fleet })}>{fleet}</a> <b>{figure(amount)}</b>
          </span>
        ))}
      </p>
    </li>
  );
}

export function Budgets({ budgets }: { budgets: BudgetStatus[] }): JSX.Element | null {
  if (budgets.length === 0) return null;
  return (
    <Card title="Budgets">
      <ul class="budgets">
        {budgets.map((budget) => (
          <Budget key={`${budget.dependency} ${budget.unit}`} {...budget} />
        ))}
      </ul>
    </Card>
  );
}
