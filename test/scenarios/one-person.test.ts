import { createDatabase } from '../support/database.js';
import { stopAll } from '../support/process.js';
import { ScriptedProvider } from '../support/scripted-provider.js';
import { Client, httpTool, startToolgate } from '../support/toolgate.js';
import { Upstream } from '../support/upstream.js';

let upstream: Upstream;
let provider: ScriptedProvider;
beforeEach(async () => void (upstream = await Upstream.start()));
afterEach(() => Promise.all([stopAll(), upstream.close(), provider.close()]));

async function start(subjectTypes: string[], path = '', env = {}) {
  provider = await new ScriptedProvider(subjectTypes).listen(path);
  const database = await createDatabase();
  const another = (more = {}) => startToolgate(database, { ...provider.settings, ...more });
  const server = await another(env);
  await server.owner.apply({
    upstreams: [{ name: 'up', url: upstream.url }],
    tools: [httpTool('refund')],
    roles: [{ name: 'clerk', rules: ['allow', 'ask'].map((decision) => ({ decision, tools: ['refund'] })) }],
    ssoMappings: [{ name: 'all', match: {}, roles: ['clerk', 'approver'] }],
  });
  return { server, another };
}

async function heldCall(caller: Client, headers = {}) {
  const { body } = await caller.invoke('refund', {}, headers);
  expect(body.status).toBe('awaiting_approval');
  return { id: body.id, approve: `/api/invocations/${body.id}/approve` };
}

const said = ({ status, body }) => `${status} ${body.error?.message ?? ''}`;
const own = expect.stringMatching(/^403 Nobody decides/);
const unproven = expect.stringMatching(/^403 Nothing shows .*API key.*TOOLGATE_OIDC_SUBJECT_CLAIM/);
const nameOf = async (client: Client) => (await client.get('/api/session')).body.principal;

const tid = '72f988bf-0000-41af-91ab-2d7cd011db47';
const okta = {
  subjectTypes: ['public'],
  path: '/oauth2/default',
  id: (who: string) => `00u${who.padEnd(17, '0')}`,
  access: (who: string) => ({ ver: 1, jti: 'AT.a', cid: 'agent', sub: `${who}@corp.cn`, uid: okta.id(who) }),
  signIn: (who: string) => ({ ver: 1, jti: 'ID.a', sub: okta.id(who), preferred_username: `${who}@corp.cn` }),
};
const entra = {
  subjectTypes: ['pairwise'],
  path: `/${tid}/v2.0`,
  id: (who: string) => `oid-of-${who}`,
  access: (who: string) => ({
    iss: `https://sts.windows.net/${tid}/`,
    tid,
    oid: entra.id(who),
    sub: `api-${who}`,
  }),
  signIn: (who: string) => ({ tid, oid: entra.id(who), sub: `console-${who}`, email: `${who}@corp.cn` }),
};

describe.each(Object.entries({ okta, entra }))(
  "on %s's defaults",
  (_, { subjectTypes, path, id, access, signIn }) => {
    test('one person is one principal, and approves no call that was made by or for them', async () => {
      const { server } = await start(subjectTypes, path);
      const token = await provider.bearer(server, access('wang'));
      const [wang, li] = [
        await provider.signIn(server, signIn('wang')),
        await provider.signIn(server, signIn('li')),
      ];
      expect([await nameOf(token), wang.me.principal]).toEqual([`sso:${id('wang')}`, `sso:${id('wang')}`]);

      const withKey = await server.owner.principal('service', ['clerk']);
      const withToken = await provider.bearer(server, { sub: 'robot', azp: 'robot' });
      const calls = [await heldCall(token)];
      for (const name of ['Wang@Corp.cn', id('wang')])
        for (const service of [withKey, withToken])
          calls.push(await heldCall(service, { 'x-end-user': name }));
      for (const { approve } of calls) expect(said(await wang.post(approve))).toEqual(own);
      expect(upstream.requests).toEqual([]);
      for (const { approve } of calls) expect(said(await li.post(approve))).toBe('200 ');
      expect((await token.ended(calls[0].id)).status).toBe('succeeded');
    });

    test('a chosen claim names people, and what was stored under it carries on without it', async () => {
      const { server, another } = await start(subjectTypes, path, { TOOLGATE_OIDC_SUBJECT_CLAIM: 'sub' });
      const token = await provider.bearer(server, access('wang'));
      const [wang, li] = [
        await provider.signIn(server, signIn('wang')),
        await provider.signIn(server, signIn('li')),
      ];
      expect(await nameOf(token)).toBe(`sso:${access('wang').sub}`);
      const call = await heldCall(token);
      expect(said(await wang.post(call.approve))).toEqual(own);
      await server.command.stop();

      const next = await another();
      expect([
        said(await wang.post(call.approve, next)),
        said(await token.on(next).post(call.approve)),
      ]).toEqual([own, own]);
      expect(
        (await (await provider.bearer(next, access('li'))).get(`/v1/invocations/${call.id}`)).status,
      ).toBe(404);
      await li.post(call.approve, next);
      expect((await token.on(next).ended(call.id)).status).toBe('succeeded');
      expect((await next.owner.record(call.id)).approver).toBe(`sso:${id('li')}`);
    });
  },
);

test('a person who leaves their address out of their token approves no call that was made for an address', async () => {
  const { server } = await start(entra.subjectTypes, entra.path);
  const service = await server.owner.principal('service', ['clerk']);
  const forWang = await heldCall(service, { 'x-end-user': 'wang@corp.cn' });
  const forNumber = await heldCall(service, { 'x-end-user': 'C-1001' });
  const wang = await provider.bearer(server, entra.access('wang'));
  expect(said(await wang.post(forWang.approve))).toMatch(/^403 .*no email or login/);
  expect([upstream.requests.length, said(await wang.post(forNumber.approve))]).toEqual([0, '200 ']);
});

test("a login that is changed to another person's id at Okta gives nothing of theirs", async () => {
  const { server } = await start(okta.subjectTypes);
  const call = await heldCall(await provider.bearer(server, okta.access('wang')));
  const renamed = await provider.bearer(server, { ...okta.access('li'), sub: okta.id('wang') });
  expect([await nameOf(renamed), (await renamed.get(`/v1/invocations/${call.id}`)).status]).toEqual([
    `sso:${okta.id('li')}`,
    404,
  ]);
});

test("another tenant's token is refused, and at Entra without oid nothing is approved", async () => {
  const { server } = await start(entra.subjectTypes, entra.path);
  const iss = `https://sts.windows.net/${tid.replace('0000', '1111')}/`;
  const stranger = await provider.bearer(server, { ...entra.access('wang'), iss });
  expect(said(await stranger.get('/v1/tools'))).toMatch(/^401 .*"iss"/);
  const call = await heldCall(await provider.bearer(server, entra.access('wang')));
  const wang = await provider.signIn(server, { sub: 'console-wang' });
  expect(said(await wang.post(call.approve))).toEqual(unproven);
});

test('elsewhere, uid and oid name nobody, and an approval needs tokens that name people alike', async () => {
  const { server, another } = await start(['public']);
  expect(await nameOf(await provider.bearer(server, { sub: 'x', uid: 'boss', oid: 'boss', tid }))).toBe(
    'sso:x',
  );
  const token = await provider.bearer(server, { sub: 'wang' });
  const [first, second, third] = [await heldCall(token), await heldCall(token), await heldCall(token)];
  const opaque = await provider.signIn(server, { sub: '1001' });
  const unlike = await provider.signIn(server, { sub: '1002' }, { sub: 'li' });
  const self = await provider.signIn(server, { sub: '1001' }, { sub: 'wang' });
  const answers = [opaque, unlike, self].map(async ({ post }) => said(await post(first.approve)));
  expect([await Promise.all(answers), upstream.requests]).toEqual([[unproven, unproven, own], []]);

  const alike = await provider.signIn(server, { sub: 'li' }, { sub: 'li' });
  const told = await another({ TOOLGATE_OIDC_SUBJECT_CLAIM: 'sub' });
  expect([
    said(await alike.post(first.approve)),
    said(await opaque.post(`/api/invocations/${second.id}/reject`)),
    said(await unlike.post(third.approve, told)),
    said(await opaque.post(third.approve, told)),
  ]).toEqual(['200 ', expect.stringMatching(/^200 .*rejected/), unproven, '200 ']);
});

test("a token's kind is known by how it came and whom it is for, and a doubt refuses", async () => {
  const { server } = await start(['public'], '', { TOOLGATE_OIDC_AUDIENCE: 'api,console,cli' });
  const session = await provider.signIn(server, { sub: '1' });
  const idTokens = ['console', 'cli'].map((aud) => provider.bearer(server, { sub: '1', aud }));
  const approvers = [session, ...(await Promise.all(idTokens))];
  for (const more of [{}, { nonce: 'n' }, { at_hash: 'h' }, { aud: 'console' }, { aud: 'cli', azp: 'cli' }]) {
    const call = await heldCall(await provider.bearer(server, { sub: 'ann', aud: 'api', azp: 'c', ...more }));
    for (const approver of approvers)
      expect([more, said(await approver.post(call.approve))]).toEqual([more, unproven]);
  }
  expect(upstream.requests).toEqual([]);
  const call = await heldCall(
    await provider.bearer(server, { sub: 'ann', aud: 'api', azp: 'c', nonce: 'n' }),
  );
  const li = await provider.bearer(server, { sub: 'li', aud: 'api', azp: 'other' });
  expect(said(await li.post(call.approve))).toBe('200 ');
});

test('two accounts may share a username, and a name that refuses is named', async () => {
  const { server } = await start(['public']);
  const zhang = (sub: string, email = `${sub}@corp.cn`) => ({ sub, email, preferred_username: '张伟' });
  const call = await heldCall(await provider.bearer(server, zhang('a')));
  const unshown = await provider.signIn(server, zhang('b'));
  const [sameAddress, sameLogin] = [zhang('c', 'A@corp.cn'), { sub: 'A' }].map((claims) =>
    provider.bearer(server, claims),
  );
  for (const [name, approver] of Object.entries({
    张伟: unshown,
    'a@corp.cn': await sameAddress,
    a: await sameLogin,
  }))
    expect(said(await approver.post(call.approve))).toMatch(new RegExp(`^403 Nobody decides.*"${name}"`));
  expect(upstream.requests).toEqual([]);
  expect(said(await (await provider.signIn(server, zhang('b'), zhang('b'))).post(call.approve))).toBe('200 ');
});

test("Okta's ids that differ only in letter case are two people", async () => {
  const { server } = await start(okta.subjectTypes);
  const call = await heldCall(await provider.bearer(server, { ...okta.access('wang'), uid: okta.id('aB') }));
  const li = await provider.signIn(server, { ...okta.signIn('li'), sub: okta.id('Ab') });
  expect(said(await li.post(call.approve))).toBe('200 ');
});

test('pairwise subjects approve nothing across clients, until a claim is chosen', async () => {
  const { server, another } = await start(['pairwise']);
  const token = await provider.bearer(server, { sub: 'a1', azp: 'agent', staff_id: '7' });
  const [first, second, third] = [await heldCall(token), await heldCall(token), await heldCall(token)];
  const wang = await provider.signIn(server, { sub: 'c1', staff_id: '7' }, { sub: 'c1' });
  const li = await provider.signIn(server, { sub: 'c2', staff_id: '8' }, { sub: 'c2' });
  const chosen = await another({ TOOLGATE_OIDC_SUBJECT_CLAIM: 'staff_id' });
  const byToken = async (azp: string) =>
    (await provider.bearer(server, { sub: 'b1', azp })).post(first.approve);
  expect([
    said(await wang.post(first.approve)),
    said(await byToken('other')),
    said(await wang.post(first.approve, chosen)),
    upstream.requests,
  ]).toEqual([unproven, unproven, unproven, []]);
  expect(
    [
      await byToken('agent'),
      await li.post(second.approve, chosen),
      await server.owner.post(third.approve),
    ].map(said),
  ).toEqual(['200 ', '200 ', '200 ']);
});

test('Keycloak, which offers both kinds of subject, needs no setting unless it gives a pairwise one', async () => {
  const { server } = await start(['public', 'pairwise']);
  const subOf = (version: number, person: number) => `0000000${person}-0000-${version}000-8000-000000000000`;
  const call = await heldCall(
    await provider.bearer(server, { typ: 'Bearer', azp: 'agent', sub: subOf(4, 1) }),
  );
  const approveAs = async (sub: string) =>
    said(await (await provider.signIn(server, { typ: 'ID', sub }, { sub })).post(call.approve));
  expect([await approveAs(subOf(4, 1)), await approveAs(subOf(3, 9)), await approveAs(subOf(4, 2))]).toEqual([
    own,
    unproven,
    '200 ',
  ]);
});

test.each([{ _claim_names: { groups: 'src1' } }, { hasgroups: true }])(
  '%j slips past no limit that a group would bring',
  async (leftOut) => {
    const { server } = await start(entra.subjectTypes, entra.path);
    const claims = { ...entra.access('wang'), ...leftOut };
    const mapGroupTo = (role: string) =>
      server.owner.apply({
        roles: [{ name: 'barred', rules: [{ decision: 'deny', tools: ['refund'] }] }],
        ssoMappings: [{ name: 'interns', match: { groups: 'interns' }, roles: [role] }],
      });
    await mapGroupTo('auditor');
    const token = await provider.bearer(server, claims);
    const signIn = () => provider.signIn(server, { ...entra.signIn('wang'), ...leftOut });
    const [call, session] = [await heldCall(token), await signIn()];
    expect(session.me.roles).toEqual(['approver', 'clerk']);

    await mapGroupTo('barred');
    await server.owner.post(call.approve);
    const message = expect.stringMatching(/left this person's groups.* out of the token/);
    for (const { status, body } of [
      await token.invoke('refund'),
      await new Client(server).get('/api/session', { cookie: session.cookie }),
    ])
      expect([status, body.error.message]).toEqual([403, message]);
    expect((await signIn()).me.error.message).toEqual(message);
    expect((await server.owner.post('/api/explain', { claims, tool: 'refund' })).body).toMatchObject({
      decision: 'deny',
      refusal: { message },
    });
    const withGroups = await provider.bearer(server, { ...entra.access('wang'), groups: ['staff'] });
    expect([await withGroups.ended(call.id), upstream.requests]).toMatchObject([
      { status: 'refused', error: { message } },
      [],
    ]);
  },
);
