import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { useToolgate } from '../support/toolgate.js';

const world = useToolgate();

const linesOf = (file: string) =>
  readFileSync(join(process.env.CORPUS_DIR!, 'routing', file), 'utf8')
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));

const report = (text: string) => process.stderr.write(`${text}\n`);

// A few names stand in two catalogues, so each has a prefix. The last, bfcl-live, keeps its own names.
test.each([
  ['acebench-zh', 'a-'],
  ['metatool', 'm-'],
  ['seal-tools', 's-'],
  ['bfcl-live', ''],
])('every tool of %s registers, and can be called', async (set, prefix) => {
  const tools = linesOf(`${set}/tools.jsonl`).map((tool) => {
    const name = (prefix + tool.name).slice(0, 64);
    return { ...tool, name, group: set, http: { upstream: 'up', method: 'POST', path: `/${name}` } };
  });
  const { warnings } = await world.owner.apply({ tools });
  report(`${set}: ${tools.length} tools, ${warnings.length} warnings`);
  expect((await world.caller.all('/v1/tools')).filter(({ group }) => group === set)).toHaveLength(
    tools.length,
  );
  expect((await world.owner.apply({ tools })).changes).toEqual([]);

  // A call compiles the tool's validator.
  for (let start = 0; start < tools.length; start += 128) {
    const messages = await world.caller.toolCalls(
      tools.slice(start, start + 128).map(({ name }) => [name, {}]),
    );
    expect(messages.filter(({ content }) => !/^\{"ok":true\}$|is required/.test(content))).toEqual([]);
  }
});

test('the whole catalogue round-trips', async () => {
  expect(
    (await world.owner.apply((await world.owner.get('/api/manifest')).text, '?prune=true')).changes,
  ).toEqual([]);
});

/** The source lists each argument's accepted values, at every depth; "" means that it may be left out. */
function choose(accepted: unknown, pick: (values: unknown[]) => unknown) {
  if (Array.isArray(accepted)) return accepted.map((item) => choose(item, pick));
  if (typeof accepted !== 'object' || accepted === null) return accepted;
  const chosen = Object.entries(accepted).map(([name, values]) => [
    name,
    Array.isArray(values) ? pick(values) : values,
  ]);
  return Object.fromEntries(
    chosen.filter(([, value]) => value !== undefined).map(([name, value]) => [name, choose(value, pick)]),
  );
}

/** `sent` with the record's masks put in their places. */
function masked(sent, recorded) {
  if (recorded === '[masked]') return recorded;
  if (typeof sent !== 'object' || sent === null) return sent;
  if (Array.isArray(sent)) return sent.map((item, index) => masked(item, recorded?.[index]));
  return Object.fromEntries(
    Object.entries(sent).map(([key, value]) => [key, masked(value, recorded?.[key])]),
  );
}

test.each([
  ['the first value that is not ""', (values: unknown[]) => values.find((value) => value !== '')],
  ['the first value, "" included', (values: unknown[]) => values[0]],
])("bfcl-live's calls, with %s, arrive as recorded or are refused by name", async (reading, pick) => {
  const tally = { arrived: 0, repaired: 0, refused: 0 };
  for (const { id, calls } of linesOf('bfcl-live/dev-calls.jsonl')) {
    for (const { name, accepted } of calls) {
      world.upstream.reset();
      const args = choose(accepted, pick);
      const { body } = await world.caller.invoke(name, JSON.stringify(args));
      const record = await world.owner.record(body.id);
      if (body.status === 'succeeded') {
        const sent = JSON.parse(world.upstream.last.body);
        expect(masked(sent, record.arguments)).toEqual(record.arguments);
        if (record.repairs.length === 0) expect(sent).toEqual(args);
        tally.arrived++;
        tally.repaired += Number(record.repairs.length > 0);
      } else {
        expect([body.error.code, world.upstream.requests]).toEqual(['invalid_arguments', []]);
        expect(body.error.details.problems[0].path).not.toBe('');
        report(`  refused ${id} ${name}: ${body.error.message}`);
        tally.refused++;
      }
    }
  }
  report(`${reading}: ${JSON.stringify(tally)}`);
  expect(tally.arrived).toBeGreaterThan(0);
});
