import { setTimeout as sleep } from 'node:timers/promises';
import { benchmark, Governed } from './governed.js';
import { Connection, drive, percentile, type Target } from './load.js';
import { machine, megabytesOf, startEcho } from './processes.js';

// Offers ten times the calls that the gateway sustains, whether or not earlier ones were answered.

const [seconds = 30, paddingChars = 16_000] = process.argv.slice(2).map(Number);
const connectionsMax = 10_000;
const toolgate = new Governed();

/** Returns how long each answer took, by its status. A call that finds no free connection is not sent. */
async function flood(
  target: Target,
  rate: number,
): Promise<{ answers: Map<number, number[]>; unsent: number }> {
  const [idle, answers, start] = [[] as Connection[], new Map<number, number[]>(), performance.now()];
  let [due, busy, unsent] = [0, 0, 0];
  async function send(): Promise<void> {
    const reused = idle.pop();
    const [connection, sent] = [reused?.isOpen ? reused : new Connection(target), performance.now()];
    busy++;
    const { status } = await connection.call();
    answers
      .set(status, answers.get(status) ?? [])
      .get(status)
      ?.push(performance.now() - sent);
    idle.push(connection);
    busy--;
  }
  while (performance.now() < start + 1000 * seconds) {
    for (; due < (rate * (performance.now() - start)) / 1000; due++) {
      if (busy < connectionsMax) void send();
      else unsent++;
    }
    await sleep(5);
  }
  const isBusy = (): boolean => busy > 0;
  while (isBusy()) await sleep(50);
  for (const connection of idle) connection.close();
  return { answers, unsent };
}

await benchmark([toolgate], async () => {
  await (await toolgate.start()).configure((await startEcho('upstream')).port);
  // Large calls, so that one machine can send ten times as many as it can serve.
  const target = toolgate.rest(' lorem'.repeat(paddingChars / 6));
  const before = await drive(target, 32, 10);
  console.log(
    `${machine}. It sustains ${before.rate.toFixed(0)} calls/s, in ${megabytesOf(toolgate.pid, 'VmHWM')} MB.`,
  );
  const { answers, unsent } = await flood(target, 10 * before.rate);
  for (const [status, times] of answers) {
    const sorted = Float64Array.from(times).sort();
    console.log(
      `Status ${status}: ${(times.length / seconds).toFixed(0)} a second, p50 ${percentile(sorted, 0.5).toFixed(0)} ms, p99 ${percentile(sorted, 0.99).toFixed(0)} ms`,
    );
  }
  console.log(`Not sent, for want of a free connection: ${(unsent / seconds).toFixed(0)} a second`);
  if ([...answers.keys()].some((status) => status !== 200 && status !== 503))
    throw new Error('Some calls got neither a 200 nor a 503.');
  const after = await drive(target, 32, 10);
  console.log(
    `At most ${megabytesOf(toolgate.pid, 'VmHWM')} MB. Straight afterwards: ${after.rate.toFixed(0)} calls/s, none refused.`,
  );
  await toolgate.expectRecords(before.calls + (answers.get(200)?.length ?? 0) + after.calls);
});
