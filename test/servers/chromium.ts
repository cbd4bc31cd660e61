import { execFileSync } from 'node:child_process';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { onTestFinished } from 'vitest';
import { installDebian } from './install.ts';

/** Debian's Chromium, headless. Start it in `beforeAll`, and close it after. */
export function startChromium(): Promise<Browser> {
  installDebian('chromium', 'fonts-dejavu-core');
  return chromium.launch({
    executablePath: execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
    args: ['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-sync'],
  });
}

export interface WatchedPage {
  page: Page;
  /** Uncaught errors and console errors, which include breaches of a content security policy. */
  errors: string[];
  /** The URL of everything that the page asked for. */
  requests: string[];
}

/** A page with its own cookies and storage, which is closed when the running test ends. */
export async function openPage(browser: Browser, options: BrowserContextOptions = {}): Promise<WatchedPage> {
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 }, ...options });
  onTestFinished(() => context.close());
  const watched: WatchedPage = { page: await context.newPage(), errors: [], requests: [] };
  watched.page.on('pageerror', (error) => watched.errors.push(error.message));
  watched.page.on('console', (message) => message.type() === 'error' && watched.errors.push(message.text()));
  watched.page.on('request', (request) => watched.requests.push(request.url()));
  return watched;
}
