import { setTimeout as sleep } from 'node:timers/promises';
import type { NewKey, Preview } from '#contracts';
import { megabytesOf } from './processes.js';
import { BenchServer, ownerKey, send } from './server.js';

// Records 100,000 real calls, then previews a manifest that makes every one of them worth replaying.

const records = 100_000;
const batch = 125;
const server = new BenchServer();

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

try {
  const { gateway, admin } = await server.start();
  await send(`${admin}/api/apply`, ownerKey, manifest(100, 50));
  const { key } = await send<NewKey>(`${admin}/api/principals/bot/keys`, ownerKey, {});
  const calls = Array.from({ length: batch }, (_, amount) => ({
    id: `${amount}`,
    function: { name: 'sum', arguments: { expression: '1+1', amount } },
  }));
  const recordingStart = performance.now();
  for (let sent = 0; sent < records; sent += batch)
    await send(`${gateway}/v1/tool-calls`, key, { tool_calls: calls });
  const recordingMs = performance.now() - recordingStart;

  let previewing = true;
  const before = megabytesOf(server.pid);
  let [peak, slowestMs] = [before, 0];
  const start = performance.now();
  const previewed = send<Preview>(`${admin}/api/preview`, ownerKey, manifest(50, 40)).finally(
    () => (previewing = false),
  );
  // oxlint-disable-next-line no-unmodified-loop-condition
  for (; previewing; await sleep(20)) {
    const callStart = performance.now();
    await send(`${gateway}/v1/tools/sum/invoke`, key, { arguments: { expression: '1+1', amount: 1 } });
    [peak, slowestMs] = [
      Math.max(peak, megabytesOf(server.pid)),
      Math.max(slowestMs, performance.now() - callStart),
    ];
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
  await server.remove();
}
