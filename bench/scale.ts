import { benchmark, Governed } from './governed.js';
import { drive } from './load.js';
import { machine, megabytesOf, startEcho } from './processes.js';
import { median, ownerKey, send } from './server.js';

// The same calls through a catalogue of 10 tools and 10 principals, and one of 50,000 and 10,000, in turns.

const [small, large] = [new Governed(), new Governed()];

await benchmark([small, large], async () => {
  const { port } = await startEcho('upstream');
  await (await small.start()).configure(port);
  await (await large.start()).configure(port, 50_000, 10_000);
  await large.caughtUp();
  await large.stop();
  const start = performance.now();
  await large.start();
  const since = (): string => ((performance.now() - start) / 1000).toFixed(1);
  console.log(`${machine}. The large one is ready in ${since()} s, Postgres's start included.`);
  await send(`${large.gateway}/v1/route`, ownerKey, { query: 'ledger' });
  console.log(`It answers a routing request after ${since()} s.`);

  const sites = [small, large].map((server) => ({ server, calls: 0, rates: [] as number[] }));
  for (let round = 0; round <= 7; round++) {
    for (const site of sites) {
      const { calls, rate } = await drive(site.server.rest(), 32, 8);
      await site.server.caughtUp();
      site.calls += calls;
      // The first round warms up.
      if (round > 0) site.rates.push(rate);
    }
  }
  for (const { server, calls, rates } of sites) {
    console.log(`${median(rates).toFixed(0)} calls/s, in at most ${megabytesOf(server.pid, 'VmHWM')} MB.`);
    await server.expectRecords(calls);
  }
  const ratios = sites[1]?.rates.map((rate, round) => rate / (sites[0]?.rates[round] ?? NaN)) ?? [];
  console.log(
    `Large / small: ${median(ratios).toFixed(2)} (${ratios.map((ratio) => ratio.toFixed(2)).join(' ')})`,
  );
});
