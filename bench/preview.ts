import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { NewKey, Preview } from '#contracts';
import { packageFile } from '#platform';

// Records 100,000 real calls, then previews a manifest that makes every one of them worth replaying.

const records = 100_000;
const batch = 125;
const dataDir = mkdtempSync(join(tmpdir(), 'toolgate-bench-'));
const server = spawn(process.execPath, [packageFile('bin/toolgate.js'), 'start', '--json'], {
  env: {
    PATH: process.env.PATH,
    HOME: process.env.HOME,
    TOOLGATE_DATA_DIR: dataDir,
    TOOLGATE_PORT: '0',
    TOOLGATE_ADMIN_PORT: '0',
  },
  stdio: ['ignore', 'pipe', 'inherit'],
});

async function post<T>(url: string, key: string, body: object): Promise<T> {
  const response = await fetch(url, {
    method: 'POST',
    headers: { authorization: `Bearer ${key}` },
    body: JSON.stringify(body),
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as T;
}

const manifest = (limit: number, maxLength: number): object => ({
  tools: [
    {
      name: 'sum',
      builtin: 'calculate',
      parameters: {
        type: 'object',
        properties: { expression: { type: 'string', maxLength }, amount: { type: 'number' } },
      },
    },
  ],
  roles: [{ name: 'clerk', rules: [{ decision: 'allow', tools: ['sum'], when: { amount: { lt: limit } } }] }],
  principals: [{ name: 'bot', roles: ['clerk'] }],
});

/** Linux only. */
const megabytes = (): number =>
  Math.round(Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, 'utf8'))?.[1]) / 1024);

try {
  const { gateway, admin, ownerKey } = JSON.parse(String((await once(server.stdout, 'data'))[0])) as Record<
    'gateway' | 'admin' | 'ownerKey',
    string
  >;
  await post(`${admin}/api/apply`, ownerKey, manifest(100, 50));
  const { key } = await post<NewKey>(`${admin}/api/principals/bot/keys`, ownerKey, {});
  const calls = Array.from({ length: batch }, (_, amount) => ({
    id: `${amount}`,
    function: { name: 'sum', arguments: { expression: '1+1', amount } },
  }));
  const recordingStart = performance.now();
  for (let sent = 0; sent < records; sent += batch)
    await post(`${gateway}/v1/tool-calls`, key, { tool_calls: calls });
  const recordingMs = performance.now() - recordingStart;

  let previewing = true;
  const before = megabytes();
  let [peak, slowestMs] = [before, 0];
  const start = performance.now();
  const previewed = post<Preview>(`${admin}/api/preview`, ownerKey, manifest(50, 40)).finally(
    () => (previewing = false),
  );
  // oxlint-disable-next-line no-unmodified-loop-condition
  for (; previewing; await sleep(20)) {
    const callStart = performance.now();
    await post(`${gateway}/v1/tools/sum/invoke`, key, { arguments: { expression: '1+1', amount: 1 } });
    [peak, slowestMs] = [Math.max(peak, megabytes()), Math.max(slowestMs, performance.now() - callStart)];
  }
  const { examined, changed } = await previewed;
  const previewMs = performance.now() - start;
  console.log(
    `Replayed ${examined} records, of which ${changed.length} changed, in ${(previewMs / 1000).toFixed(1)} s.`,
  );
  console.log(`That is ${(previewMs / recordingMs).toFixed(2)} of the time that making the calls took.`);
  console.log(
    `The slowest call meanwhile took ${Math.round(slowestMs)} ms. Memory went from ${before} MB to at most ${peak} MB.`,
  );
} finally {
  server.kill();
  await once(server, 'exit');
  rmSync(dataDir, { recursive: true, force: true });
}
