import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { useGitea } from '../support/gitea.js';
import { scratchFolder, toolgate } from '../support/process.js';
import { describeWith } from '../support/programs.js';
import { reported } from '../support/reported.js';
import { objectOf, ownerKey, useToolgate } from '../support/toolgate.js';
import { json, Upstream, type Handler } from '../support/upstream.js';

const world = useToolgate();

const run = (args: string[], env = {}) =>
  toolgate(['import', ...args], { TOOLGATE_ADMIN_URL: world.server.admin, TOOLGATE_KEY: ownerKey, ...env });
const openapi = (paths: object, more = {}) => ({ openapi: '3.0.3', paths, ...more });
const posting = (schema: object) => ({
  post: { requestBody: { content: { 'application/json': { schema } } } },
});
const docks = { '/docks': { get: { operationId: 'listDocks' } } };
const upstreamOf = async (name: string) => (await world.owner.get(`/api/upstreams/${name}`)).body;
const revision = async () => (await world.owner.apply({})).revision;

function folderOf(files: Record<string, unknown>) {
  const folder = scratchFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof content === 'string' ? content : JSON.stringify(content));
  }
  return folder;
}

const serving =
  (routes: Record<string, Handler>): Handler =>
  (response, seen) =>
    (routes[new URL(seen.url, 'http://site').pathname] ?? json({}, 404))(response, seen);

test('the wrong form of the command names the right one', async () => {
  const site = await Upstream.start();
  site.handler = serving({
    '/sse': (response) =>
      void response.writeHead(200, { 'content-type': 'text/event-stream' }).write(': open\n\n'),
    '/mcp': json({}, 400),
    '/swagger.json': json(openapi(docks)),
  });
  const [stream, mcp, document] = await Promise.all([
    run(['form', `${site.url}/sse`]),
    run(['form', `${site.url}/mcp`]),
    run(['form', '--from', `${site.url}/swagger.json`]),
  ]).finally(() => site.close());
  expect([stream, mcp, document]).toMatchObject([
    { code: 1, stderr: expect.stringContaining(`toolgate import NAME --from ${site.url}/sse`) },
    { code: 1, stderr: expect.stringContaining(`toolgate import NAME --from ${site.url}/mcp`) },
    { code: 1, stderr: expect.stringContaining('toolgate import form FILE_OR_URL') },
  ]);
});

describe('files beside a document', () => {
  test.each([
    ['Cat', undefined],
    ['cat', { cat: './Cat.yaml' }],
    ['tom', { tom: '#/components/schemas/Cat' }],
  ])('a discriminator in a file that the document names picks %s', async (kind, mapping) => {
    const schemas = { Pet: { $ref: 'Pet.yaml' }, Cat: { $ref: 'Cat.yaml' } };
    const folder = folderOf({
      'api.yaml': openapi(
        { '/': posting({ $ref: '#/components/schemas/Pet' }) },
        { components: { schemas } },
      ),
      'Pet.yaml': {
        ...objectOf({ kind: { type: 'string' } }, ['kind']),
        discriminator: { propertyName: 'kind', mapping },
      },
      'Cat.yaml': { allOf: [{ $ref: './Pet.yaml' }, objectOf({ lives: { type: 'integer', maximum: 9 } })] },
    });
    const name = `pets${Object.keys(mapping ?? {}).join()}`;
    const { stdout } = await run([name, join(folder, 'api.yaml'), '--from', world.upstream.url, '--json']);
    const { tools, skipped } = JSON.parse(stdout);
    expect(skipped).toEqual([]);
    for (const lives of [10, 9]) await world.caller.invoke(tools[0].name, { body: { kind, lives } });
    expect(world.upstream.requests.map(({ body }) => JSON.parse(body))).toEqual([{ kind, lives: 9 }]);
  });

  test('the reported case', async () => {
    const folder = folderOf(reported('openapi.multi-file').input.files);
    const { stdout } = await run(['depot', join(folder, 'api.json'), '--from', world.upstream.url]);
    expect(stdout).toMatch(/^\+ depot_docks .*\n1 new/);
  });

  test('paths, operations, cycles, mappings and references back to the document', async () => {
    const folder = folderOf({
      'api.yaml': `openapi: 3.0.3\npaths: { $ref: paths/all.yaml }\ncomponents: { schemas: { $ref: schemas/all.yaml } }`,
      'schemas/all.yaml': 'Kg: { type: integer, maximum: 9 }',
      'paths/all.yaml': `/loads: { post: { $ref: './添加 load.yml' } }`,
      'paths/添加 load.yml': {
        operationId: 'addLoad',
        ...posting({ $ref: '../schemas/load.json' }).post,
        responses: { 200: { $ref: 'not-needed.yaml' } },
      },
      'schemas/load.json': {
        ...objectOf({ kind: { type: 'string' }, inner: { $ref: '#' } }, ['kind']),
        discriminator: { propertyName: 'kind', mapping: { crate: 'crate.json#/Crate' } },
      },
      'schemas/crate.json': {
        Crate: { allOf: [{ $ref: 'load.json' }, objectOf({ responses: { $ref: '#/Kg' } })] },
        Kg: { $ref: '../api.yaml#/components/schemas/Kg' },
      },
    });
    const done = await run(['split', join(folder, 'api.yaml'), '--from', world.upstream.url]);
    expect([done.code, done.stderr]).toEqual([
      0,
      expect.stringMatching(/^Bundled 5 more files.\n(?!.*Did not)/s),
    ]);
    const call = async (responses: number) =>
      (
        await world.caller.invoke('split_add_load', {
          body: { kind: 'crate', inner: { kind: 'crate', responses } },
        })
      ).body;
    expect([(await call(9)).status, (await call(10)).error.message]).toEqual([
      'succeeded',
      expect.stringContaining('body.inner.responses'),
    ]);
  });

  test('no other file is read, unless --root takes it in', async () => {
    const secret = { description: 'private words' };
    const folder = folderOf({
      'outside.json': secret,
      'api/.hidden/a.json': secret,
      'api/notes.txt': secret,
    });
    symlinkSync(join(folder, 'outside.json'), join(folder, 'api/link.json'));
    const references = [
      '../outside.json',
      '%2e%2e/outside.json',
      join(folder, 'outside.json'),
      `file://${folder}/outside.json`,
      'link.json',
      '.hidden/a.json',
      'notes.txt',
      'missing.json',
      `${world.upstream.url}/schema.json`,
    ];
    const file = join(folder, 'api/api.json');
    const paths = Object.fromEntries(references.map(($ref, index) => [`/${index}`, posting({ $ref })]));
    writeFileSync(file, JSON.stringify(openapi(paths)));

    const before = await revision();
    const refused = await run(['nosy', file, '--from', world.upstream.url]);
    expect([refused.code, refused.stdout]).toEqual([1, expect.stringContaining('0 unchanged, 9 skipped')]);
    for (const cause of [
      'is outside',
      'is hidden',
      'does not end in',
      'no such file',
      'only to other files',
      'Nothing was imported',
    ])
      expect(refused.stderr).toContain(cause);
    expect([await revision(), world.upstream.requests]).toEqual([before, []]);

    const wider = await run(['nosy', file, '--from', world.upstream.url, '--root', folder]);
    expect(wider.stdout).toContain('5 new, 0 changed and held, 0 unchanged, 4 skipped');
  });
});

describe('a URL', () => {
  let other: Upstream;
  beforeAll(async () => void (other = await Upstream.start()));
  beforeEach(() => other.reset());
  afterAll(() => other.close());

  test('gives the document, its files and its relative server, and never gets the Toolgate key', async () => {
    const paths = { '/docks': { $ref: 'docks.json' }, '/far': { $ref: `${other.url}/far.json` } };
    world.upstream.handler = serving({
      '/spec': json('', 302, { location: '/api/docs/spec.json' }),
      '/api/docs/spec.json': json(openapi(paths, { servers: [{ url: '../v2' }] })),
      '/api/docs/docks.json': json(docks['/docks']),
    });
    const done = await run(['web', `${world.upstream.url}/spec`, '--header', 'X-Token: t0ken'], {
      HTTP_PROXY: other.url,
    });
    expect([done.code, done.stdout]).toEqual([
      0,
      expect.stringContaining('1 new, 0 changed and held, 0 unchanged, 1 skipped'),
    ]);
    expect(done.stderr).not.toContain("the upstream's URL lacks");
    expect(await upstreamOf('web')).toMatchObject({
      url: `${world.upstream.url}/api/v2`,
      headerNames: ['X-Token'],
    });
    expect(world.upstream.requests.map(({ headers }) => headers['x-token'])).toEqual([
      't0ken',
      't0ken',
      't0ken',
    ]);
    expect(JSON.stringify(world.upstream.requests)).not.toContain(ownerKey);
    expect(other.requests).toEqual([]);
  });

  test("on another site does not get the upstream's credentials", async () => {
    other.handler = json(openapi(docks));
    const from = ['--from', `${world.upstream.url}?key=k3y`, '--header', 'X-Token: t0ken'];
    expect((await run(['far', `${other.url}/api.json`, ...from])).code).toBe(0);
    expect([other.last.url, other.last.headers['x-token']]).toEqual(['/api.json', undefined]);
  });

  test.each<[string, () => Handler, RegExp]>([
    ['a refusal', () => json({}, 401), /answered 401.*--header/],
    ['a redirect to another site', () => json('', 302, { location: other.url }), /another site/],
    ['a redirect in a circle', () => json('', 302, { location: '/again' }), /more than 5 times/],
    ['too much', () => json(' '.repeat(33 * 2 ** 20)), /larger than/],
    [
      'a server elsewhere',
      () => json(openapi(docks, { servers: [{ url: other.url }] })),
      /--from. The document names http/,
    ],
  ])('%s fails with its cause, and without the query', async (_, handler, cause) => {
    world.upstream.handler = handler();
    const { code, stderr } = await run(['none', `${world.upstream.url}/spec?key=s3cret`]);
    expect([code, stderr, other.requests]).toEqual([1, expect.stringMatching(cause), []]);
    expect(stderr).not.toContain('s3cret');
  });
});

test('a dry run for a new upstream changes nothing, and sums up its advice', async () => {
  const parameters = ['a', 'b'].map((name) => ({ name, in: 'query' }));
  const paths = Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`/${n}`, { get: { parameters } }]));
  const file = join(folderOf({ 'api.json': openapi(paths) }), 'api.json');
  const before = await revision();
  const { code, stdout, stderr } = await run(['tried', file, '--from', world.upstream.url, '--dry-run']);
  expect([code, stdout]).toEqual([0, expect.stringMatching(/30 new.*tried is new.*dry run/s)]);
  expect(stderr).toContain('has no description (and 59 more like it)');
  expect(stderr.split('\n').length).toBeLessThan(8);
  expect([await revision(), (await upstreamOf('tried')).error.code]).toEqual([before, 'not_found']);
});

describe('a key in the query', () => {
  test('is advised, and once given is sent and is no argument', async () => {
    const { input, expected } = reported('openapi.key-in-query');
    const file = join(folderOf({ 'api.json': input.document }), 'api.json');
    const args = ['weather', file, '--from', world.upstream.url];
    expect((await run([...args, '--dry-run'])).stderr).toMatch(/appid is a credential.*upstream's query/);

    const { parameters } = input.document.paths['/forecast'].get;
    parameters.push(...['appid', 'api-version'].map((name) => ({ name, in: 'query', required: true })));
    writeFileSync(file, JSON.stringify(input.document));
    const done = await run([...args, '--query', 'appid=s3cret-value', '--query', 'api-version=1.10']);
    expect([done.code, done.stderr]).toEqual([0, expect.not.stringContaining('credential')]);
    await world.caller.invoke('weather_forecast', { city: 'Oslo' });
    const target = new URL(world.upstream.last.url, world.upstream.url);
    expect(Object.fromEntries(target.searchParams)).toEqual({
      city: 'Oslo',
      appid: 's3cret-value',
      'api-version': '1.10',
    });
    expect(target.pathname).toBe(expected.target.split('?')[0]);
  });

  test("moves out of an MCP server's URL", async () => {
    const tools = [{ name: 'findPage', inputSchema: { type: 'object' } }];
    world.upstream.handler = (response, seen) => {
      const { id, method, params } = JSON.parse(seen.body || '{}');
      const hello = {
        protocolVersion: params?.protocolVersion,
        capabilities: { tools: {} },
        serverInfo: { name: 'wiki', version: '1' },
      };
      const result = { initialize: hello, 'tools/list': { tools } }[method as string];
      const answer = result ? { result } : { error: { code: -32601, message: 'Method not found' } };
      return (id === undefined ? json('', 202) : json({ jsonrpc: '2.0', id, ...answer }))(response, seen);
    };
    const args = ['wiki', '--from', `${world.upstream.url}/mcp?key=sample-key&read_only=true`];
    const before = await revision();
    expect((await run([...args, '--dry-run'])).stdout).toContain('+ wiki_find_page');
    expect(await revision()).toBe(before);

    const done = await run(args);
    expect(await upstreamOf('wiki')).toMatchObject({
      url: `${world.upstream.url}/mcp`,
      queryNames: ['key', 'read_only'],
    });
    expect(new Set(world.upstream.requests.map(({ url }) => url))).toEqual(
      new Set(['/mcp?key=sample-key&read_only=true']),
    );
    expect(done.stdout + done.stderr + (await world.owner.get('/api/manifest')).text).not.toContain(
      'sample-key',
    );
    expect((await run(args)).stdout).toContain('1 unchanged');

    tools.pop();
    expect(await run(['empty', ...args.slice(1)])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('offers nothing'),
    });
    expect((await upstreamOf('empty')).error.code).toBe('not_found');
  });
});

describeWith('gitea')('Gitea', () => {
  const gitea = useGitea();

  test('is imported by its URL, and called', async () => {
    const paths = ['/user/repos', '/repos/{owner}/{repo}/contents/*'].flatMap((path) => ['--path', path]);
    const done = await run([
      'git',
      `${gitea.url}/swagger.v1.json`,
      '--header',
      `Authorization: token ${gitea.token}`,
      ...paths,
    ]);
    expect([done.code, done.stdout]).toEqual([0, expect.stringContaining(`is new, at ${gitea.url}/api/v1.`)]);

    const call = async (tool: string, args: object) => (await world.caller.invoke(tool, args)).body;
    const file = { owner: 'ada', repo: 'notes', filepath: 'docs/说明.md' };
    const content = Buffer.from('你好').toString('base64');
    expect(
      await call('git_create_current_user_repo', { body: { name: 'notes', auto_init: true } }),
    ).toMatchObject({ status: 'succeeded' });
    expect(await call('git_repo_create_file', { ...file, body: { content } })).toMatchObject({
      status: 'succeeded',
    });
    expect((await call('git_repo_get_contents', file)).result).toMatchObject({
      path: file.filepath,
      content,
    });
  });
});
