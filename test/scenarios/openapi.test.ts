import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder, toolgate } from '../support/process.js';
import { reported } from '../support/reported.js';
import { httpTool, objectOf, ownerKey, useToolgate } from '../support/toolgate.js';

const world = useToolgate();

let upstreams = 0;
async function upstream(more = {}) {
  const name = `api${++upstreams}`;
  await world.owner.apply({ upstreams: [{ name, url: `${world.upstream.url}/v2`, ...more }] });
  return name;
}
const importInto = (name: string, document: unknown, more = {}) =>
  world.owner.post(`/api/upstreams/${name}/import`, { document, ...more });
const openapi = (paths: object, more = {}) => ({ openapi: '3.0.3', paths, ...more });
const jsonBody = (schema: object) => ({ required: true, content: { 'application/json': { schema } } });
const definitionOf = async (name: string) =>
  (await world.owner.get(`/api/tools/${name}`)).body.versions.at(-1);

/** Imports a document of one operation. */
async function toolOf(document: unknown, more = {}): Promise<string> {
  const { body } = await importInto(await upstream(more), document);
  expect([body.error, body.skipped]).toEqual([undefined, []]);
  return body.tools[0].name;
}

async function sent(tool: string, args: unknown) {
  expect((await world.caller.invoke(tool, args)).body).toMatchObject({ status: 'succeeded' });
  return world.upstream.last;
}

const refusalOf = async (tool: string, args: unknown) =>
  (await world.caller.invoke(tool, args)).body.error?.message;
const formOf = ({ bytes, headers }) =>
  new Response(bytes, { headers: { 'content-type': headers['content-type'] } }).formData();

describe('reported cases', () => {
  test.each(['swagger2-body', '3.1-null-union', 'circular-ref'])('%s', async (kind) => {
    const { input, expected } = reported(`openapi.${kind}`);
    const { method, url, body } = await sent(await toolOf(input.document), input.values);
    expect([method, url, JSON.parse(body)]).toEqual([
      expected.method,
      `/v2${expected.target.replace('/v2', '')}`,
      expected.json,
    ]);
  });

  test('a cycle is checked at every depth', async () => {
    const tool = await toolOf(reported('openapi.circular-ref').input.document);
    expect(await refusalOf(tool, { body: { code: 'a', parts: [{ code: 'b', parts: [{}] }] } })).toMatch(
      /body.parts\[0\].parts\[0\].code/,
    );
  });

  test('form-body', async () => {
    const { input, expected } = reported('openapi.form-body');
    const { headers, body } = await sent(await toolOf(input.document), input.values);
    expect([headers['content-type'], [...new URLSearchParams(body)]]).toEqual([
      expected.content_type,
      expected.decoded_form,
    ]);
  });

  test('missing-operation-id', async () => {
    const { body } = await importInto(
      await upstream(),
      reported('openapi.missing-operation-id').input.document,
      { prefix: '' },
    );
    expect(body.tools).toMatchObject([
      { name: 'get_docks', source: 'GET /docks' },
      { name: 'post_docks', source: 'POST /docks' },
    ]);
  });
});

describe('requests', () => {
  const [text, list, object] = ['a b', ['x', 'y'], { R: 1, G: 2 }];

  // From the table of style examples in the OpenAPI specification.
  test.each([
    ['path', 'simple', false, ['/a%20b', '/x,y', '/R,1,G,2']],
    ['path', 'simple', true, ['/a%20b', '/x,y', '/R=1,G=2']],
    ['path', 'label', false, ['/.a%20b', '/.x,y', '/.R,1,G,2']],
    ['path', 'label', true, ['/.a%20b', '/.x.y', '/.R=1.G=2']],
    ['path', 'matrix', false, ['/;c=a%20b', '/;c=x,y', '/;c=R,1,G,2']],
    ['path', 'matrix', true, ['/;c=a%20b', '/;c=x;c=y', '/;R=1;G=2']],
    ['query', 'form', false, ['/?c=a%20b', '/?c=x,y', '/?c=R,1,G,2']],
    ['query', undefined, undefined, ['/?c=a%20b', '/?c=x&c=y', '/?R=1&G=2']],
    ['query', 'spaceDelimited', false, ['/?c=a%20b', '/?c=x%20y', '/?c=R%201%20G%202']],
    ['query', 'pipeDelimited', false, ['/?c=a%20b', '/?c=x%7Cy', '/?c=R%7C1%7CG%7C2']],
    ['query', 'deepObject', true, ['/?c=a%20b', '/?c%5B0%5D=x&c%5B1%5D=y', '/?c%5BR%5D=1&c%5BG%5D=2']],
    ['header', undefined, false, ['a b', 'x,y', 'R,1,G,2']],
    ['header', 'simple', true, ['a b', 'x,y', 'R=1,G=2']],
  ])('in the %s, style %s, explode %s', async (place, style, explode, expected) => {
    const tool = await toolOf(
      openapi({
        [place === 'path' ? '/{c}' : '/']: {
          get: { parameters: [{ name: 'c', in: place, style, explode, schema: {} }] },
        },
      }),
    );
    const found = [];
    for (const c of [text, list, object]) {
      const { url, headers } = await sent(tool, { c });
      found.push(place === 'header' ? headers.c : url.slice(3));
    }
    expect(found).toEqual(expected);
  });

  test("Swagger's lists, shared parameters and form fields", async () => {
    const listed = (name: string, collectionFormat?: string, place = 'query') => ({
      name,
      in: place,
      type: 'array',
      items: { type: 'integer' },
      collectionFormat,
    });
    const own = [
      listed('csv'),
      listed('tsv', 'tsv'),
      listed('multi', 'multi'),
      listed('ids', 'pipes', 'formData'),
    ];
    const tool = await toolOf({
      swagger: '2.0',
      parameters: { Note: { name: 'note', in: 'formData', type: 'string', required: true, enum: ['ok'] } },
      paths: {
        '/a/:id': {
          post: { parameters: own },
          parameters: [{ $ref: '#/parameters/Note' }, { name: 'id', in: 'path', type: 'int' }],
        },
      },
    });
    const { url, body } = await sent(tool, {
      id: 7,
      csv: [1, 2],
      tsv: [1, 2],
      multi: [1, 2],
      body: { note: 'ok', ids: [1, 2] },
    });
    expect([url, body]).toEqual(['/v2/a/7?csv=1,2&tsv=1%092&multi=1&multi=2', 'note=ok&ids=1%7C2']);
    expect(await refusalOf(tool, { id: 7 })).toMatch(/body: is required/);
  });

  test('names that clash get their place, and no value passes for another', async () => {
    const parameters = [
      ...['query', 'path', 'header', 'cookie'].map((place) => ({ name: 'id', in: place, schema: {} })),
      { name: 'body', in: 'query', content: { 'application/json': { schema: {} } } },
      { name: 'filter', in: 'query', schema: { type: 'object' } },
      { name: 'tags', in: 'query', style: 'pipeDelimited', schema: { type: 'array' } },
    ];
    const tool = await toolOf(openapi({ '/a/{id}': { delete: { parameters, requestBody: jsonBody({}) } } }));
    expect(
      await sent(tool, {
        id: '中/文',
        id_query: 2,
        id_header: 3,
        id_cookie: 'a;b',
        body_query: [4],
        body: [5],
      }),
    ).toMatchObject({
      method: 'DELETE',
      url: '/v2/a/%E4%B8%AD%2F%E6%96%87?id=2&body=%5B4%5D',
      headers: { id: '3', cookie: 'id=a%3Bb' },
      body: '[5]',
    });
    world.upstream.reset();
    for (const bad of [
      { filter: { ID: 9 } },
      { tags: ['dev|prod'] },
      { id_header: 'a\r\nb: c' },
      { id: '../x' },
      { id: [] },
    ])
      expect(await refusalOf(tool, { id: 1, body: {}, ...bad })).toContain(`${Object.keys(bad)[0]}: must`);
    expect(world.upstream.requests).toEqual([]);
  });

  test('multipart, with files as text and as bytes', async () => {
    const file = { type: 'string', format: 'binary' };
    const schema = objectOf({
      note: { type: 'string' },
      meta: { type: 'object' },
      files: { type: 'array', items: file },
    });
    const tool = await toolOf(
      openapi({ '/up': { post: { requestBody: { content: { 'multipart/form-data': { schema } } } } } }),
    );
    const form = await formOf(
      await sent(tool, {
        body: {
          note: '你好',
          meta: { a: 1 },
          files: ['plain', 'data:image/png;name=a.png;base64,AP8='],
          'x"\r\ny': 1,
        },
      }),
    );
    const files = await Promise.all(
      (form.getAll('files') as File[]).map(async (one) => [
        one.name,
        one.type,
        Buffer.from(await one.arrayBuffer()).toString('latin1'),
      ]),
    );
    expect([form.get('note'), form.get('meta'), form.get('x"\r\ny')]).toEqual(['你好', '{"a":1}', '1']);
    expect(files).toEqual([
      ['files', 'application/octet-stream', 'plain'],
      ['a.png', 'image/png', '\0ÿ'],
    ]);
  });

  test('credentials are never arguments', async () => {
    const parameters = ['Authorization', 'X-Tenant', 'Host', 'X-Trace'].map((name) => ({
      name,
      in: 'header',
      required: true,
    }));
    const document = openapi(
      { '/': { get: { parameters: [...parameters, { name: 'key', in: 'query', required: true }] } } },
      { components: { securitySchemes: { a: { type: 'apiKey', in: 'query', name: 'key' } } } },
    );
    const tool = await toolOf(document, { headers: { 'x-tenant': 'ours' } });
    expect(Object.keys((await definitionOf(tool)).parameters.properties)).toEqual(['X-Trace']);
    await world.owner.apply({
      upstreams: [{ name: `api${upstreams}`, url: world.upstream.url, headers: { 'X-Trace': 'fixed' } }],
    });
    expect((await sent(tool, { 'X-Trace': 'mine' })).headers['x-trace']).toBe('fixed');
  });

  test('readOnly is not required, slips are mended, and numbers keep their digits', async () => {
    const tool = await toolOf(`
openapi: 3.0
paths:
  /a:
    put:
      requestBody: { content: { application/json: { schema: { $ref: '#/components/schemas/Page%C2%ABA%C2%BB' } } } }
components:
  schemas:
    Base: { properties: { id: { $ref: '#/components/schemas/Id' } } }
    Id: { type: integer, readOnly: true }
    Page«A»:
      allOf:
        - $ref: '#/components/schemas/Base'
        - required: [id, code]
          properties:
            code: { type: string, enum: [007, 12], nullable: true, example: 1, example: {{two}} }
            big: { type: integer, maximum: 9223372036854775807 }
            word: { type: String, pattern: '^(?!x)' }
            arguments: { oneOf: [{ type: object }, { type: object }] }
`);
    const body = '{"code":"007","big":9223372036854775807,"word":"x","arguments":{}}';
    expect((await sent(tool, `{"body":${body}}`)).body).toBe(body);
    expect(await refusalOf(tool, '{"body":{"code":null,"big":9223372036854775808}}')).toMatch(
      /^[^;]*body.big[^;]*$/,
    );
    expect(await refusalOf(tool, { body: { id: 1, code: null } })).toMatch(/body.id: cannot be set/);
  });
});

describe('what frameworks emit', () => {
  const ref = (name: string) => ({ $ref: `#/components/schemas/${name}` });
  const taking = (name: string, schemas: object) =>
    toolOf(openapi({ '/': { post: { requestBody: jsonBody(ref(name)) } } }, { components: { schemas } }));
  const posting = (content: object) => toolOf(openapi({ '/': { post: { requestBody: { content } } } }));
  const integer = { type: 'integer' };

  test.each(['Pet', 'Cat'])('a parent that lists its children, entered at %s', async (name) => {
    const tool = await taking(name, {
      Pet: { required: ['kind'], properties: { kind: { type: 'string' } }, oneOf: [ref('Cat'), ref('Dog')] },
      Cat: {
        allOf: [ref('Pet'), { required: ['lives'], properties: { lives: integer, friend: ref('Pet') } }],
      },
      Dog: { allOf: [ref('Pet'), { required: ['bark'], properties: { bark: integer } }] },
    });
    const body = { kind: 'cat', lives: 9, friend: { kind: 'dog', bark: 1 } };
    expect(JSON.parse((await sent(tool, { body })).body)).toEqual(body);
    expect(await refusalOf(tool, { body: { lives: 9 } })).toMatch(/kind/);
  });

  test('closed classes that inherit', async () => {
    const tool = await taking('Child', {
      Base: { properties: { a: integer }, additionalProperties: false },
      Child: { allOf: [ref('Base')], properties: { b: integer }, additionalProperties: false },
    });
    expect((await sent(tool, { body: { a: 1, b: 2 } })).body).toBe('{"a":1,"b":2}');
  });

  test('a paging object, on a path with a pattern', async () => {
    const parameters = [
      { name: 'id', in: 'path' },
      { name: 'pageable', in: 'query' },
    ];
    const tool = await toolOf(openapi({ '/orgs/{id:[0-9]{1,9}}': { get: { parameters } } }));
    expect((await sent(tool, { id: 1, pageable: { id: 4, sort: ['name,asc', 'id'] } })).url).toBe(
      '/v2/orgs/1?id=4&sort=name%2Casc&sort=id',
    );
  });

  test('an optional list of files', async () => {
    const files = {
      anyOf: [{ type: 'array', items: { type: 'string', format: 'binary' } }, { type: 'null' }],
    };
    const tool = await posting({ 'multipart/form-data': { schema: objectOf({ files }) } });
    const form = await formOf(
      await sent(tool, { body: { files: ['data:image/png;name=a.png;base64,AP8='] } }),
    );
    expect(form.get('files')).toMatchObject({ name: 'a.png', size: 2 });
  });

  test('plain JSON is preferred, and text stays text', async () => {
    const json = await posting({ 'application/json-patch+json': {}, 'application/json': {} });
    expect((await sent(json, { body: {} })).headers['content-type']).toBe('application/json');
    const body = 'data:text/plain;base64,QQ==';
    expect((await sent(await posting({ 'text/plain': {} }), { body })).body).toBe(body);
  });

  test('a comma in an item takes no value past a rule', async () => {
    const parameters = ['ids', 'free', 'filter'].map((name) => ({
      name,
      in: 'query',
      explode: false,
      schema: name === 'filter' ? {} : { type: 'array', items: { type: 'string' } },
    }));
    const tool = await toolOf(openapi({ '/': { get: { parameters } } }));
    const caller = await world.owner.withRules('lister', [
      { decision: 'allow', tools: [tool] },
      { decision: 'deny', tools: [tool], when: { ids: { some: { eq: 'secret' } } } },
    ]);
    const codeOf = async (args: object) =>
      (await caller.invoke(tool, { ids: ['a'], ...args })).body.error?.code;
    expect([await codeOf({ ids: ['a,secret'] }), await codeOf({ filter: { a: '1,role,admin' } })]).toEqual([
      'denied',
      'invalid_arguments',
    ]);
    expect([await codeOf({ free: ['a,b', 'c'] }), world.upstream.last.url]).toEqual([
      undefined,
      '/v2/?ids=a&free=a%2Cb,c',
    ]);
  });
});

describe('importing', () => {
  const shop = () => ({
    '/orders': {
      get: { operationId: 'list', tags: ['Read'], summary: 'Lists.' },
      post: { operationId: 'add', summary: 'Adds.' },
    },
    '/orders/{id}': {
      put: { operationId: 'put' },
      delete: { operationId: 'drop' },
      head: { operationId: 'has', tags: ['Read'] },
      patch: { operationId: 'edit' },
    },
  });

  test('effects follow the method, include narrows, and a dry run changes nothing', async () => {
    const name = await upstream();
    const sources = async (include: object) =>
      (await importInto(name, openapi(shop()), { include, dryRun: true })).body.tools?.map(
        ({ source }) => source,
      );
    expect(await sources({ tags: ['read'], paths: ['/orders/*'] })).toEqual(['HEAD /orders/{id}']);
    expect(await sources({ methods: ['get', 'POST'] })).toEqual(['GET /orders', 'POST /orders']);
    expect(await sources({ tags: ['typo'] })).toBeUndefined();
    await world.owner.post(`/api/upstreams/${name}/import?dryRun=true`, { document: openapi(shop()) });
    expect((await world.owner.get(`/api/tools/${name}_list`)).status).toBe(404);

    await importInto(name, JSON.stringify(openapi(shop())));
    const manifest = await world.owner.get('/api/manifest');
    const effects = manifest.body.tools
      .filter(({ group }) => group === name)
      .map((tool) => `${tool.http.method} ${tool.effect}`);
    expect(effects.sort()).toEqual([
      'DELETE idempotent',
      'GET read',
      'HEAD read',
      'PATCH write',
      'POST write',
      'PUT idempotent',
    ]);
    expect((await world.owner.apply(manifest.text, '?prune=true')).changes).toEqual([]);
  });

  test("a second import holds only what changed, and keeps an admin's edits", async () => {
    const name = await upstream();
    await importInto(name, openapi(shop()));
    const edited = (await world.owner.get('/api/manifest')).body.tools.filter(
      (tool) => /_(list|add)$/.test(tool.name) && tool.group === name,
    );
    await world.owner.apply({
      tools: edited.map((tool) => ({
        ...tool,
        description: 'Ours.',
        keywords: ['订单'],
        timeoutMs: 77,
        release: 'now',
      })),
    });
    expect((await importInto(name, openapi(shop()))).body.changes).toEqual([]);

    const paths: any = shop();
    paths['/orders'].get.parameters = [{ name: 'page', in: 'query' }];
    paths['/orders/{id}'].put.operationId = 'renamed';
    paths['/v3/{id}'] = { patch: paths['/orders/{id}'].patch };
    delete paths['/orders/{id}'].patch;
    delete paths['/orders/{id}'].delete;
    const { body } = await importInto(name, openapi(paths));
    expect(body.changes.map((change) => [change.name, change.action])).toEqual(
      ['list', 'edit'].map((tool) => [`${name}_${tool}`, 'version_created']),
    );
    expect([body.tools.length, body.vanished]).toEqual([5, [`${name}_drop`]]);
    expect((await world.owner.get(`/api/tools/${name}_list`)).body).toMatchObject({
      stable: 2,
      keywords: ['订单'],
      versions: [
        {},
        {},
        { state: 'held', description: 'Ours.', timeoutMs: 77, parameters: { properties: { page: {} } } },
      ],
    });
  });

  test('a retired tool stays retired, until it is asked for', async () => {
    const name = await upstream();
    await importInto(name, openapi(shop()));
    await world.owner.delete(`/api/tools/${name}_drop`);
    for (const _ of [1, 2])
      expect((await importInto(name, openapi(shop()))).body).toMatchObject({
        changes: [],
        skipped: [{ source: 'DELETE /orders/{id}', reason: expect.stringContaining('restore') }],
      });
    await importInto(name, openapi(shop()), { restore: true, release: 'now' });
    expect((await sent(`${name}_drop`, { id: '1' })).method).toBe('DELETE');
  });

  test("a changed schema keeps an admin's mask", async () => {
    const taking = (...names: string[]) =>
      openapi({ '/': { get: { parameters: names.map((name) => ({ name, in: 'query' })) } } });
    const name = await toolOf(taking('ssn'));
    const tool = (await world.owner.get('/api/manifest')).body.tools.find((found) => found.name === name);
    tool.parameters.properties.ssn.writeOnly = true;
    await world.owner.apply({ tools: [{ ...tool, release: 'now' }] });
    await importInto(tool.group, taking('ssn', 'page'));
    expect((await definitionOf(name)).parameters.properties).toEqual({ ssn: { writeOnly: true }, page: {} });
  });

  test('a renamed path parameter and a long prefix make no second tool, and another prefix says that it does', async () => {
    const name = 'u'.repeat(58);
    await upstream({ name });
    const run = async (id: string, more = {}) =>
      (await importInto(name, openapi({ [`/users/{${id}}`]: { delete: {} } }), more)).body;
    const [first] = (await run('id')).tools;
    expect((await run('id')).tools).toMatchObject([{ name: first.name, state: 'unchanged' }]);
    expect((await run('userId')).tools).toMatchObject([{ name: first.name, state: 'changed' }]);
    expect((await run('userId', { prefix: 'other_' })).warnings[0].message).toContain(first.name);
  });

  test("a tool of someone else's is never overwritten", async () => {
    await world.owner.apply({ tools: [httpTool('list')] });
    const name = await upstream();
    const run = async () =>
      (await importInto(name, openapi(shop()), { prefix: '', include: { methods: ['GET'] } })).body.tools[0]
        .name;
    const first = await run();
    expect([first, await run(), (await definitionOf('list')).version]).toEqual([
      expect.stringMatching(/^list_\w{8}$/),
      first,
      1,
    ]);
  });

  test('an operation that cannot be imported is listed, and no outside reference is followed', async () => {
    const file = join(scratchFolder(), 'schema.json');
    writeFileSync(file, '{"type":"string"}');
    const post = (schema: object) => ({ post: { requestBody: jsonBody(schema) } });
    const paths = {
      '/web': post({ $ref: `${world.upstream.url}/schema.json` }),
      '/disk': post({ $ref: file }),
      '/loop': post({ $ref: '#/components/schemas/Loop' }),
      '/odd': { get: { parameters: [{ name: 'a' }] }, put: 7, trace: {} },
      '/item': { $ref: 'other.yaml' },
      '/../up': { get: {} },
      '/fine': { get: {} },
    };
    const { body } = await importInto(
      await upstream(),
      openapi(paths, {
        components: { schemas: { Loop: { allOf: [{ $ref: '#/components/schemas/Loop' }] } } },
      }),
    );
    expect(body.tools).toMatchObject([{ source: 'GET /fine' }]);
    expect(body.skipped.map(({ reason }) => reason)).toEqual(
      [
        /never fetched/,
        /never fetched/,
        /leads back/,
        /no known place/,
        /not written out/,
        /TRACE/,
        /never fetched/,
        /\.\. segment/,
      ].map((reason) => expect.stringMatching(reason)),
    );
    expect(world.upstream.requests).toEqual([]);
  });

  const bomb = [
    'a0: &a0 [x, x]',
    ...Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`),
  ].join('\n');
  test.each([
    ['<html>Sign in</html>', /not an OpenAPI document/],
    ['<style>\np { a: b: c }', /not an OpenAPI document/],
    [{ info: { name: 'A Postman collection' } }, /not an OpenAPI document/],
    ['{"openapi": "3.0.0", ', /not valid JSON/],
    [{ swagger: '1.2' }, /Swagger 2.0 and OpenAPI 3/],
    [{ openapi: '3.1.0' }, /no paths/],
    [undefined, /needs its OpenAPI document/],
    [`openapi: 3.0.0\n${bomb}`, /alias/],
  ])('%j is refused with its cause', async (document, message) => {
    const { status, body } = await importInto(await upstream(), document);
    expect([status, body.error.message]).toEqual([400, expect.stringMatching(message)]);
  });

  test('references that multiply stay small, or are refused', async () => {
    const next = (n: number) => ({ $ref: `#/components/schemas/S${n + 1}` });
    const chain = (link: (n: number) => object) => ({
      schemas: Object.fromEntries(Array.from({ length: 60 }, (_, n) => [`S${n}`, link(n)])),
    });
    const post = { post: { requestBody: jsonBody(next(-1)) } };
    const tool = await toolOf(
      openapi({ '/': post }, { components: chain((n) => objectOf({ a: next(n), b: next(n) })) }),
    );
    expect(JSON.stringify(await definitionOf(tool)).length).toBeLessThan(20_000);
    expect(
      (
        await importInto(
          await upstream(),
          openapi({ '/': post }, { components: chain((n) => ({ allOf: [next(n), next(n)] })) }),
        )
      ).body.skipped,
    ).toHaveLength(1);

    const many = Object.fromEntries(Array.from({ length: 5000 }, (_, n) => [`/${n}`, post]));
    const wide = { schemas: { S0: { enum: Array.from({ length: 1000 }, (_, n) => `${n}`.padEnd(150)) } } };
    expect((await importInto(await upstream(), openapi(many, { components: wide }))).body.error.code).toBe(
      'too_large',
    );
  });

  test('toolgate import registers and imports in one command', async () => {
    const file = join(scratchFolder(), 'shop.json');
    writeFileSync(file, `\ufeff${JSON.stringify(openapi(shop()))}`);
    const run = (...args: string[]) =>
      toolgate(['import', 'cli', file, ...args], {
        TOOLGATE_ADMIN_URL: world.server.admin,
        TOOLGATE_KEY: ownerKey,
      });
    expect((await run('--from', 'http://127.0.0.1:1', '--tag', 'Typo')).code).toBe(1);
    expect((await run('--from', world.upstream.url, '--tag', 'Read')).stdout).toMatch(
      /^\+ cli_list {2}GET \/orders\n\+ cli_has .*\n2 new/,
    );
    expect((await run('--dry-run')).stdout).toMatch(/0 new, 0 changed and held, 2 unchanged/);
    expect((await run('--dry-run', '--all')).stdout).toMatch(/4 new, 0 changed and held, 2 unchanged/);
    expect(await run('--from', 'http://127.0.0.1:1')).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('cli exists'),
    });
  });
});
