import { benchmark, Governed } from './governed.js';
import { drive } from './load.js';
import { machine, megabytesOf, startEcho } from './processes.js';

// Memory, minute by minute, under full load over REST and MCP.

const minutes = Number(process.argv[2] ?? 10);
const toolgate = new Governed();

await benchmark([toolgate], async () => {
  await (await toolgate.start()).configure((await startEcho('upstream')).port);
  const targets = [toolgate.rest(), await toolgate.mcp()];
  let total = 0;
  console.log(`${machine}. At the start: ${megabytesOf(toolgate.pid)} MB.`);
  for (let minute = 1; minute <= minutes; minute++) {
    const loads = await Promise.all(targets.map((target) => drive(target, 16, 60)));
    const calls = loads.reduce((sum, load) => sum + load.calls, 0);
    const { rows } = await toolgate.database.query<{ lag: number }>(
      'SELECT coalesce(extract(epoch FROM now() - min(at)), 0)::float8 AS lag FROM seal_queue',
    );
    total += calls;
    console.log(
      `Minute ${minute}: ${(calls / 60).toFixed(0)} calls/s, ${megabytesOf(toolgate.pid)} MB, seals ${rows[0]?.lag.toFixed(1)} s behind`,
    );
  }
  console.log(`At most ${megabytesOf(toolgate.pid, 'VmHWM')} MB.`);
  await toolgate.expectRecords(total);
});
