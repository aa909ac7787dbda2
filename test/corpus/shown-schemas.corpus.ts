import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Parameters, tidySchema } from '#arguments';
import { Findings, readStored, writeJson } from '#kernel';
import { mcpClient } from '../support/mcp.js';
import { acceptedBy, faultsIn, withAliases } from '../support/shown-schemas.js';
import { useToolgate } from '../support/toolgate.js';

const world = useToolgate();
const corpus = (...path: string[]) => join(process.env.CORPUS_DIR!, ...path);

test('every imported operation is shown in a form that clients accept', async () => {
  for (const file of readdirSync(corpus('openapi')).filter((name) => /\.(json|yaml)$/.test(name))) {
    const [name, document] = [file.split('.')[0], readFileSync(corpus('openapi', file), 'utf8')];
    await world.owner.apply({ upstreams: [{ name, url: world.upstream.url }] });
    await world.owner.post(`/api/upstreams/${name}/import`, { document });
  }
  const { tools } = await (await mcpClient('v2', world.caller)).listTools();
  const functions = await world.caller.all('/v1/tools?format=openai');
  for (const schemas of [
    tools.map((tool) => tool.inputSchema),
    functions.map((item) => item.function.parameters),
  ])
    expect([schemas.length, schemas.flatMap(faultsIn)]).toEqual([555, []]);
}, 120_000);

test.each(['draft4', 'draft7', 'draft2019-09', 'draft2020-12'])(
  '%s: clients accept each schema of the suite, and the listed one takes every valid value',
  (draft) => {
    const wrong: string[] = [];
    const counts = { schemas: 0, valid: 0, narrowed: 0 };
    const groups = readdirSync(corpus('json-schema', draft)).flatMap((file) =>
      readStored<any[]>(readFileSync(corpus('json-schema', draft, file), 'utf8')),
    );
    for (const { description, schema, tests } of groups) {
      const id = { [draft === 'draft4' ? 'id' : '$id']: 'https://suite.example/v' };
      const nested = {
        type: 'object',
        properties: { v: typeof schema === 'boolean' ? schema : { ...id, ...schema } },
      };
      for (const written of typeof schema === 'boolean' ? [nested] : [nested, schema]) {
        const findings = new Findings();
        const tidied = tidySchema(written, [], findings);
        if (findings.problems.length > 0) continue;
        const parameters = new Parameters(tidied);
        const [listed, simplified] = JSON.parse(writeJson([parameters.listed, parameters.simplified]));
        wrong.push(...[listed, simplified].flatMap(faultsIn).map((fault) => `${description}: ${fault}`));
        counts.schemas++;
        if (written !== nested) continue;
        for (const { data } of tests) {
          if (parameters.validator.check({ v: data }).errors.length > 0) continue;
          const args = withAliases({ v: data }, parameters);
          if (!acceptedBy(listed)(args)) wrong.push(`${description}: refuses ${writeJson(data)}`);
          counts.valid++;
          if (!acceptedBy(simplified)(args)) counts.narrowed++;
        }
      }
    }
    process.stderr.write(`${draft}: ${JSON.stringify(counts)}\n`);
    expect([wrong, counts.valid > 250]).toEqual([[], true]);
  },
  120_000,
);
