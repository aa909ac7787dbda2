import { hashKey, issueKey, keyFrom } from '#access';
import { commitChange } from '#audit';
import { applyManifest, systemActor } from '#configuration';
import { manifestSchema, parseRequest, type Change, type Manifest } from '#contracts';
import { ok, type Result } from '#kernel';
import { packageFile, type Platform, type Settings } from '#platform';
import { startShop } from '../../../../examples/shop/shop.js';
import { loadManifest } from '../client/load-manifest.js';
import { remark } from '../client/print.js';
import { demoAgent } from './demo-agent.js';
import type { Lifetime } from './lifetime.js';

// `demoKeyIds` knows the demo's keys by this actor.
const actor = systemActor('demo');
const options = { dryRun: false, prune: false };

/** Runs the shop and loads its manifest. Returns the keys of its principals, which are the same at every start. */
export async function startDemo(
  platform: Platform,
  settings: Settings,
  lifetime: Lifetime,
): Promise<Record<string, string>> {
  const token = platform.keyring.mac('demo', 'shop').toString('hex');
  const shop = await startShop(token);
  lifetime.add(shop.close);

  const { manifest: document } = await loadManifest([packageFile('examples/shop/toolgate.yaml')], {
    SHOP_URL: shop.url,
    SHOP_TOKEN: token,
  });
  const shopPart = sure(parseRequest(manifestSchema, document));
  const { upstreams = [], agents } = demoAgent(settings.demoModel);
  const roles = shopPart.roles?.map((role) => ({
    ...role,
    rules: role.rules.filter((rule) => agents ?? !rule.agents),
  }));
  const whole = { ...shopPart, roles, upstreams: [...(shopPart.upstreams ?? []), ...upstreams], agents };
  const manifest = await untouchedPart(platform, whole);
  const applied = await applyManifest(platform, actor, manifest, options);
  if (!applied.ok) {
    remark(
      `The demo no longer fits the changes made to it, so only its shop was loaded. ${applied.error.message}`,
    );
    sure(await applyManifest(platform, actor, { upstreams: manifest.upstreams }, options));
  }
  const keys: Record<string, string> = {};
  for (const { name } of whole.principals ?? []) {
    const key = keyFrom(platform.keyring.mac('demo', `key ${name}`));
    const loaded = applied.ok && manifest.principals?.some((principal) => principal.name === name);
    if (await keyWorks(platform, name, key, loaded)) keys[name] = key;
  }
  return keys;
}

function sure<T>(result: Result<T>): T {
  if (!result.ok) throw new Error(result.error.message);
  return result.value;
}

/** Leaves out whatever a person has made or changed, so that a restart never undoes their work. */
async function untouchedPart({ prisma }: Platform, manifest: Manifest): Promise<Manifest> {
  async function untouched<T extends { name: string }>(
    kind: Change['kind'],
    entries: T[] = [],
  ): Promise<T[]> {
    const where = { kind, name: { in: entries.map(({ name }) => name) }, actor: { not: actor.name } };
    const touched = await prisma.changeEvent.findMany({ where, select: { name: true }, distinct: 'name' });
    return entries.filter(({ name }) => !touched.some((event) => event.name === name));
  }
  const upstreams = await untouched('upstream', manifest.upstreams);
  const roles = await untouched('role', manifest.roles);
  const principals = await untouched('principal', manifest.principals);
  const ours =
    (kept: { name: string }[], all: { name: string }[] = []) =>
    (name: string): boolean =>
      kept.some((entry) => entry.name === name) || !all.some((entry) => entry.name === name);
  return {
    upstreams,
    groups: await untouched('group', manifest.groups),
    tools: (await untouched('tool', manifest.tools)).filter(
      ({ http }) => !http || ours(upstreams, manifest.upstreams)(http.upstream),
    ),
    agents: (await untouched('agent', manifest.agents)).filter(({ upstream }) =>
      ours(upstreams, manifest.upstreams)(upstream),
    ),
    roles,
    // A role of the same name that a person wrote is not the demo's to hand out.
    principals: principals.filter((principal) => principal.roles.every(ours(roles, manifest.roles))),
  };
}

/** A key that was revoked stays revoked. */
async function keyWorks(
  platform: Platform,
  principal: string,
  key: string,
  mayIssue = false,
): Promise<boolean> {
  // At every start but the first, this spares a transaction.
  if ((await platform.prisma.apiKey.count({ where: { hash: hashKey(key), revokedAt: null } })) > 0)
    return true;
  const committed = await commitChange(platform, actor, async (edit) => {
    const known = await edit.db.apiKey.findUnique({ where: { hash: hashKey(key) } });
    if (known || !mayIssue) return ok(known?.revokedAt === null);
    const issued = await issueKey(edit, principal, { label: 'demo' }, key);
    return issued.ok ? ok(true) : issued;
  });
  return sure(committed).value;
}
