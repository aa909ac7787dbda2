import { httpTool, objectOf, useToolgate } from '../support/toolgate.js';

const world = useToolgate();

let upstreams = 0;
const text = { type: 'string' };
const inPath = (name: string, schema: object = text, more = {}) => ({ name, in: 'path', schema, ...more });
const get = (...parameters: object[]) => ({ get: { parameters } });

/** Imports a document, and gives a way to call its operations: to the request that was sent, or why there was none. */
async function imported(document: object | string) {
  const { body } = await world.owner.post(`/api/upstreams/api${++upstreams}/import`, {
    document: typeof document === 'string' ? document : { openapi: '3.0.3', paths: document },
    upstream: { url: world.upstream.url },
  });
  expect([body.error, body.skipped]).toEqual([undefined, []]);
  return (path: string, args: object) =>
    outcomeOf(body.tools.find(({ source }: any) => source.endsWith(` ${path}`)).name, args);
}

async function outcomeOf(tool: string, args: object): Promise<string> {
  const { body } = await world.caller.invoke(tool, args);
  return body.error ? `refused: ${body.error.message}` : world.upstream.last.body || world.upstream.last.url;
}

const refused = (words = '') => expect.stringMatching(new RegExp(`^refused: .*${words}`, 's'));

test('a path value leads to no more specific operation, and ordinary values are sent', async () => {
  const call = await imported({
    '/mounts/{path}': get(),
    '/mounts/{path}/tune': get(),
    '/mounts/{path}/seal': { post: {} },
    '/repos/{owner}/{repo}': get(),
    '/repos/issues/search': get(),
    '/repos/{owner}/{repo}/branches/{branch}': get(),
    '/repos/{owner}/{repo}/branches/{branch}/protection': get(),
    '/commits/{sha}': get(),
    '/commits/{sha}.{as}': get(inPath('as', { enum: ['diff', 'patch'] })),
    '/users/{name}/keys': get(),
    '/users/admin/{what}': get(),
    '/logs/{kind}/last': get(),
    '/logs/{kind}/{id}': get(inPath('kind', { enum: ['audit'] })),
    '/files/{key+}': get(),
    '/files/{key+}:purge': get(),
  });
  const branch = '/repos/{owner}/{repo}/branches/{branch}';
  const elsewhere: [string, object][] = [
    ...['a/tune', 'a/TUNE/', 'a//tune', 'a\\tune'].map((path): [string, object] => [
      '/mounts/{path}',
      { path },
    ]),
    ['/repos/{owner}/{repo}', { owner: 'issues', repo: 'search' }],
    ['/repos/{owner}/{repo}', { owner: 'o/r/branches', repo: 'main' }],
    [branch, { owner: 'o', repo: 'r', branch: 'main/protection' }],
    ['/commits/{sha}', { sha: 'v1.diff' }],
    ['/users/{name}/keys', { name: 'admin' }],
    ['/files/{key+}', { key: 'a:purge' }],
    ['/files/{key+}', { key: 'x/a:purge' }],
  ];
  for (const [path, args] of elsewhere)
    expect([args, await call(path, args)]).toEqual([args, refused('another operation')]);
  expect([
    await call('/mounts/{path}', { path: 'group/project' }),
    await call('/mounts/{path}', { path: 'tune' }),
    await call('/mounts/{path}', { path: 'a/seal' }),
    await call('/repos/{owner}/{repo}', { owner: 'issues', repo: 'r' }),
    await call(branch, { owner: 'o', repo: 'r', branch: 'feature/x' }),
    await call('/commits/{sha}', { sha: 'v1.0' }),
    await call('/users/admin/{what}', { what: 'keys' }),
    await call('/logs/{kind}/last', { kind: 'audit' }),
  ]).toEqual([
    '/mounts/group%2Fproject',
    '/mounts/tune',
    '/mounts/a%2Fseal',
    '/repos/issues/r',
    '/repos/o/r/branches/feature%2Fx',
    '/commits/v1.0',
    '/users/admin/keys',
    '/logs/audit/last',
  ]);
});

test("a write's value does not push the rest of its path into another operation's parameter", async () => {
  const paths = ['/auth/{mount}/login', '/auth/{mount}/login/{name}', '/auth/{mount}/users/{name}'];
  const call = await imported(
    Object.fromEntries([...paths, '/auth/{mount}/users/{name}/password'].map((path) => [path, { post: {} }])),
  );
  expect([
    await call(paths[0], { mount: 'pass/users' }),
    await call(paths[1], { mount: 'pass/users', name: 'password' }),
    await call(paths[0], { mount: 'team/pass' }),
    await call(paths[1], { mount: 'users', name: 'password' }),
  ]).toEqual([
    refused('another operation'),
    refused('another operation'),
    '/auth/team%2Fpass/login',
    '/auth/users/login/password',
  ]);
});

test('a value is held to the regular expression in its path', async () => {
  const [user, page, item] = ['/users/{id:[0-9]{1,6}}', '/pages/{n: \\d+}', '/{kind:cats|dogs}/{id:int}'];
  const call = await imported({
    [user]: get(),
    [page]: get(inPath('n', { type: 'integer' })),
    [item]: get(),
  });
  expect([
    await call(user, { id: '42' }),
    await call(user, { id: '42x' }),
    await call(page, { n: 7 }),
    await call(item, { kind: 'dogs', id: '7' }),
    await call(item, { kind: 'catsup', id: '7' }),
  ]).toEqual(['/users/42', refused('id'), '/pages/7', '/dogs/7', refused('kind')]);
});

test('a value is held to its Google template', async () => {
  const [doc, tree] = ['/v1/{name=projects/*/docs/*}', '/v1/{file.name=a.b/*/files/**}'];
  const call = await imported({
    [doc]: get(inPath('name', { type: 'string', pattern: '^[a-z/]+$' })),
    '/v1/{name=projects/*/docs/latest}': get(),
    [tree]: get(),
  });
  for (const name of [
    'projects/p/keys/k',
    'orgs/p/docs/k',
    'projects/p/docs/d/acl',
    'projects/p/docs/7',
    'projects/p/docs/latest',
  ])
    expect([name, await call(doc, { name })]).toEqual([name, refused()]);
  expect(await call(doc, { name: 'projects/p/docs/d' })).toBe('/v1/projects/p/docs/d');
  expect(await call(tree, { 'file.name': 'a.b/c/files/d/e' })).toBe('/v1/a.b/c/files/d/e');
  expect(await call(tree, { 'file.name': 'axb/c/files/d' })).toEqual(refused());
});

test('a tag picks the form whose faults are told, and a duration may have a fraction', async () => {
  const pet = (kind: string, name: string, schema: object) => ({
    type: 'object',
    properties: { kind: { const: kind }, [name]: schema },
    required: ['kind', name],
  });
  const schema = {
    oneOf: [pet('cat', 'naps', { type: 'string', format: 'duration' }), pet('dog', 'bark', text)],
  };
  const call = await imported({
    '/': { post: { requestBody: { content: { 'application/json': { schema } } } } },
  });
  expect(await call('/', { body: { kind: 'dog' } })).toMatch(/again: body.bark: is required[^;]*$/);
  expect(await call('/', { body: { kind: 'cow' } })).toContain('body.kind: must be one of "cat", "dog"');
  expect(await call('/', { body: { kind: 'cat', naps: 'PT1.5S' } })).toBe('{"kind":"cat","naps":"PT1.5S"}');
});

describe('an undeclared key that would be read as a declared one', () => {
  const shadowing = refused('must not have the key');

  test.each(['application/x-www-form-urlencoded', 'multipart/form-data'])(
    'is refused in %s',
    async (type) => {
      const schema = objectOf({
        amount: text,
        to_id: text,
        'ids[]': text,
        transfer: objectOf({ amount: text }),
      });
      const content = { [type]: { schema, encoding: { transfer: { style: 'deepObject' } } } };
      const call = await imported({ '/': { post: { requestBody: { content } } } });
      const keys = [
        'transfer[amount]',
        'transfer.amount',
        'amount[]',
        '[amount]',
        'Amount]',
        ' amount',
        'to.id',
        'to[id',
        'ids[0]',
      ];
      for (const key of keys)
        expect([key, await call('/', { body: { [key]: '9' } })]).toEqual([key, shadowing]);
      for (const key of ['metadata[color]', 'ids[]', 'amount.unit'])
        expect(
          decodeURIComponent(await call('/', { body: { [key]: '9', transfer: { amount: '1' } } })),
        ).toContain(key);
      expect(world.upstream.requests).toHaveLength(3);
    },
  );

  test('is refused in a query', async () => {
    const inQuery = (name: string, schema: object = text, more = {}) => ({
      name,
      in: 'query',
      schema,
      ...more,
    });
    const path = '/?role=user';
    const call = await imported({
      [path]: get(
        inQuery('owner'),
        inQuery('filter[dock]'),
        inQuery('filter', { type: 'object' }, { style: 'deepObject' }),
        inQuery('page', objectOf({ limit: text, 'sort[by]': text })),
        inQuery('extra', { type: 'object' }),
      ),
    });
    for (const key of [
      '[owner]',
      'owner[]',
      ' owner',
      'owner\0x',
      'role[]',
      '[filter][dock]',
      'limit',
      'extra[a]',
    ])
      expect([key, await call(path, { extra: { [key]: 'x' } })]).toEqual([key, shadowing]);
    expect(await call(path, { filter: { dock: ['hr'] } })).toEqual(shadowing);
    const honest = {
      'filter[dock]': 'a',
      filter: { bay: 'b' },
      page: { 'sort[by]': 'c' },
      extra: { 'tag[x]': 'd' },
    };
    expect(decodeURIComponent(await call(path, honest))).toBe(
      '/?role=user&filter[dock]=a&filter[bay]=b&sort[by]=c&tag[x]=d',
    );
  });

  test('is refused by a tool that takes any argument', async () => {
    const parameters = { ...objectOf({ owner: text }), additionalProperties: true };
    await world.owner.apply({
      tools: [httpTool('open', { parameters, http: { upstream: 'up', method: 'GET', path: '/' } })],
    });
    expect(await outcomeOf('open', { 'owner[]': 'x' })).toEqual(shadowing);
    expect(await outcomeOf('open', { owner: 'x', 'tag[]': 'y' })).toBe('/?owner=x&tag%5B%5D=y');
  });
});

test('a quote is doubled where the template quotes the value', async () => {
  const sent = {
    "/Users('{id}')": "/Users('O''B')",
    '/Users(%27{id}%27)': "/Users('O''B')",
    "/Folder(at='/it''s/{id}')/{id}": "/Folder(at='/it''s/O''B')/O'B",
    "/Users?$filter=name eq 'x{id}'&by={id}": "/Users?$filter=name eq 'xO''B'&by=O'B",
    "/it's/{id}/bob's": "/it's/O'B/bob's",
  };
  const call = await imported(Object.fromEntries(Object.keys(sent).map((path) => [path, get()])));
  for (const [path, target] of Object.entries(sent))
    expect(decodeURIComponent(await call(path, { id: "O'B" }))).toBe(target);
});

test("a path's RFC 6570 expressions become arguments", async () => {
  const call = await imported({
    '/search{?q,page}': get({ name: 'q', in: 'query', schema: text }),
    '/list?all=1{&tags*}': get(inPath('tags', { type: 'array' }, { required: true })),
    '/docs{/id}{.as}{#part}': get(),
  });
  expect([
    await call('/search{?q,page}', {}),
    await call('/search{?q,page}', { q: 'a b', page: '2' }),
    await call('/list?all=1{&tags*}', { tags: ['a', 'b'] }),
    await call('/docs{/id}{.as}{#part}', { id: '7', as: 'json' }),
  ]).toEqual(['/search', '/search?q=a%20b&page=2', '/list?all=1&tags=a&tags=b', '/docs/7.json']);
});

test('unquoted YAML in a string enum keeps its text', async () => {
  const call = await imported(`
openapi: 3.0.3
paths:
  /:
    get:
      parameters:
        - { name: n, in: query, schema: { type: number, enum: &versions [1.10, 2.0] } }
        - { name: v, in: query, schema: { type: string, enum: *versions } }
        - { name: w, in: query, schema: { enum: [1.10, 1e3, True], type: string } }`);
  expect(await call('/', { n: 1.1, v: '2.0', w: '1.10' })).toBe('/?n=1.1&v=2.0&w=1.10');
  expect(await call('/', { w: 'True' })).toBe('/?w=True');
  expect(await call('/', { w: '1.1' })).toEqual(refused('1e3'));
});
