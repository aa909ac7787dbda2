import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { AxeBuilder } from '@axe-core/playwright';
import { chromium, type Browser, type BrowserContextOptions, type Page } from 'playwright-core';
import type { Client } from './toolgate.js';

const executablePath =
  process.env.CHROMIUM ??
  ['chromium', 'chromium-browser', 'google-chrome']
    .flatMap((name) => (process.env.PATH ?? '').split(delimiter).map((folder) => join(folder, name)))
    .find((file) => existsSync(file));

if (!executablePath) {
  const missing = "The console's tests need Chromium, on PATH or named by CHROMIUM.";
  if (process.env.TEST_NO_SKIP) throw new Error(missing);
  console.warn(`Skipped: ${missing}`);
}

export const describeInBrowser = executablePath ? describe : describe.skip;

/** For a test file. Any error in a browser's console, a blocked script included, fails the test that caused it. */
export function useBrowser() {
  let browser: Browser;
  const errors: string[] = [];
  beforeAll(async () => {
    browser = await chromium.launch({
      executablePath,
      args: ['--disable-gpu', '--disable-quic', '--disable-background-networking'],
    });
  });
  afterEach(async () => {
    await Promise.all(browser.contexts().map((context) => context.close()));
    if (errors.length > 0) throw new Error(`In the browser's console:\n${errors.splice(0).join('\n')}`);
  });
  afterAll(() => browser.close());

  async function open(url: string, options: BrowserContextOptions = {}) {
    const page = await (
      await browser.newContext({ locale: 'en-US', viewport: { width: 1280, height: 800 }, ...options })
    ).newPage();
    page.setDefaultTimeout(Number(process.env.BROWSER_TIMEOUT_MS ?? 30_000));
    page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
    page.on('pageerror', (error) => errors.push(error.message));
    page.on(
      'request',
      (request) =>
        request.url().startsWith('http://127.0.0.1') || errors.push(`A request to ${request.url()}`),
    );
    await page.goto(url);
    return page;
  }

  return {
    open,
    async signIn({ server, key }: Client, path = '/', options?: BrowserContextOptions) {
      const page = await open(server.admin + path, options);
      await page.locator('input[type=password]').fill(key!);
      await page.keyboard.press('Enter');
      await page.locator('.sidebar').waitFor();
      return page;
    },
    /** Chromium logs every 4xx itself, so a test that provokes one takes it off the list. */
    takeErrors: () => errors.splice(0).map((error) => /status of (\d+)/.exec(error)?.[1] ?? error),
  };
}

export const click = (page: Page, name: string | RegExp, role: 'button' | 'link' = 'button') =>
  page.getByRole(role, { name, exact: true }).first().click();

export const fill = (page: Page, label: string, value: string) =>
  page.getByLabel(label, { exact: true }).fill(value);

export const confirm = (page: Page, name: string) =>
  page.getByRole('dialog').getByRole('button', { name, exact: true }).click();

export const sees = (page: Page, text: string | RegExp) =>
  page.getByText(text).filter({ visible: true }).first().waitFor();

export async function seriousViolations(page: Page) {
  await page.locator('.loading').first().waitFor({ state: 'detached' });
  const { violations } = await new AxeBuilder({ page }).analyze();
  return violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .map(
      ({ id, nodes }) =>
        `${page.url()} ${id}: ${nodes[0].html.slice(0, 200)} ${nodes[0].any[0]?.message ?? ''}`,
    );
}
