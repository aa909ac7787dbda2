import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { canonicalJson, readStored, writeJson } from '#kernel';
import { httpTool, useToolgate } from '../support/toolgate.js';

const world = useToolgate();

interface Group {
  name: string;
  schema: any;
  tests: { description: string; data: unknown; valid: boolean }[];
}

function groupsOf(draft: string): Group[] {
  const folder = join(process.env.CORPUS_DIR!, 'json-schema', draft);
  return readdirSync(folder).flatMap((file) =>
    readStored<any[]>(readFileSync(join(folder, file), 'utf8')).map((group) => ({
      ...group,
      name: `${file}: ${group.description}`,
    })),
  );
}

/** Arguments are an object, so the suite's value is the argument `v`. With an id, its schema is still the root of its references. */
function parametersOf(schema: any, $schema: string) {
  const idKeyword = $schema.includes('draft-04') ? 'id' : '$id';
  const v = typeof schema === 'boolean' ? schema : { [idKeyword]: 'https://suite.example/v', ...schema };
  return { $schema, type: 'object', properties: { v } };
}

/** All that may be refused: the keyword in the problem's path, and what its message tells the admin to write. */
const refusals = {
  outsideReference: /\.\$ref: .*copy the schema into \$defs/,
  emptyEnum: /\.enum: .*write false/,
  protoProperty: /\.__proto__: .*another name/,
};

/** Before 2019-09, keywords beside a `$ref` are ignored. Toolgate applies them in every draft, as docs/manifest.md says. */
const besideRef = [
  'ref.json: ref overrides any sibling keywords: ref valid, maxItems ignored',
  'ref.json: $ref prevents a sibling $id from changing the base uri: $ref resolves to /definitions/base_foo, data does not validate',
  'ref.json: $ref prevents a sibling $id from changing the base uri: $ref resolves to /definitions/base_foo, data validates',
];

const draft = (name: string) => `http://json-schema.org/draft-${name}/schema#`;

// The copy of the suite has no files on formats, which Toolgate checks although a draft may call them hints.
test.each([
  [
    'draft4',
    draft('04'),
    { answered: 554, outsideReference: 4, protoProperty: 7 },
    besideRef.map((name) => name.replace('$id', 'id')),
  ],
  // Draft 7 only adds keywords to draft 6, which the copy lacks.
  ['draft7', draft('06'), { answered: 791, outsideReference: 4, protoProperty: 7 }, besideRef],
  ['draft7', draft('07'), { answered: 791, outsideReference: 4, protoProperty: 7 }, besideRef],
  [
    'draft2019-09',
    'https://json-schema.org/draft/2019-09/schema',
    { answered: 1092, outsideReference: 4, emptyEnum: 6, protoProperty: 7 },
    [],
  ],
  [
    'draft2020-12',
    'https://json-schema.org/draft/2020-12/schema',
    { answered: 1100, outsideReference: 17, emptyEnum: 6, protoProperty: 7 },
    [],
  ],
])(
  "%s, as %s: each answer is the suite's, or the schema is refused",
  async (folder, dialect, expected, differing) => {
    const counts: Record<string, number> = { answered: 0 };
    const wrong: string[] = [];
    for (const [index, { name, schema, tests }] of groupsOf(folder).entries()) {
      const tool = `t${dialect.replace(/\D/g, '')}_${index}`;
      const tools = [httpTool(tool, { parameters: parametersOf(schema, dialect) })];
      const applied = await world.owner.post('/api/apply', writeJson({ tools }));
      if (applied.status !== 200) {
        const { path, message } = applied.body.error.details.problems[0];
        const why = `${path}: ${message}`;
        const [kind] = Object.entries(refusals).find(([, pattern]) => pattern.test(why)) ?? [
          `${name}: ${why}`,
        ];
        counts[kind] = (counts[kind] ?? 0) + tests.length;
        continue;
      }
      for (const { description, data, valid } of tests) {
        world.upstream.reset();
        const { status } = await world.caller.invoke(tool, writeJson({ v: data }));
        // An invalid value may be repaired, as "1" is for a number, but never arrives as it was.
        const arrived = world.upstream.requests.some(
          ({ body }) => canonicalJson(readStored(body)) === canonicalJson({ v: data }),
        );
        if (arrived !== valid || ![200, 422].includes(status)) wrong.push(`${name}: ${description}`);
        counts.answered!++;
      }
    }
    expect([wrong, counts]).toEqual([differing, expected]);
  },
  600_000,
);
