import { useEffect, useState } from 'preact/hooks';

export type Theme = 'light' | 'dark';

const THEME_KEY = 'tidewright.theme';
const prefersDark = matchMedia('(prefers-color-scheme: dark)');
const systemTheme = (): Theme => (prefersDark.matches ? 'dark' : 'light');

function applyTheme(): Theme {
  const theme = (localStorage.getItem(THEME_KEY) as Theme | null) ?? systemTheme();
  document.documentElement.dataset.theme = theme;
  return theme;
}

/** Follows the system until it is switched, and again once it is switched back. */
export function useTheme(): [Theme, () => void] {
  const [theme, setTheme] = useState(applyTheme);
  useEffect(() => {
    const follow = (): void => setTheme(applyTheme());
    prefersDark.addEventListener('change', follow);
    return () => prefersDark.removeEventListener('change', follow);
  }, []);
  const toggle = (): void => {
    const next = theme === 'dark' ? 'light' : 'dark';
    if (next === systemTheme()) localStorage.removeItem(THEME_KEY);
    else localStorage.setItem(THEME_KEY, next);
    setTheme(applyTheme());
  };
  return [theme, toggle];
}

/** One of the style sheet's colours, for a canvas, which cannot read them itself. */
export const colour = (name: string): string =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
