import { hostname } from 'node:os';

/** Who is at the keyboard, as far as the environment says. */
export function operatorName(): string {
  const { SUDO_USER, USER, LOGNAME } = process.env;
  return `${SUDO_USER ?? USER ?? LOGNAME ?? 'unknown'}@${hostname()}`;
}
