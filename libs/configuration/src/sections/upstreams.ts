import { isDeepStrictEqual } from 'node:util';
import { checkUpstream } from '#connectors';
import { upstreamSettingsSchema, type UpstreamEntry, type UpstreamView } from '#contracts';
import { ok, writeJson } from '#kernel';
import {
  decryptSecrets,
  encryptSecrets,
  entryOfUpstream,
  mergeSecrets,
  viewOfUpstream,
  type UpstreamRow,
} from '#registry';
import { say } from '../sentences.js';
import { checkIdentityUpstreams } from './check-shared-caches.js';
import type { Section } from './section.js';

/** Change events say that a secret changed, and never how. */
type StoredUpstream = UpstreamRow & { readonly changed?: { headersChanged?: true; secretChanged?: true } };

export const upstreams: Section<UpstreamEntry, UpstreamEntry, StoredUpstream> = {
  kind: 'upstream',
  noun: say('noun_upstream'),
  table: 'upstreams',
  check(entry, at, findings) {
    checkUpstream(entry, at, findings);
    return entry;
  },
  load: (db, name) => db.upstream.findMany({ where: { retired: false, name }, orderBy: { name: 'asc' } }),
  export: async (db) => (await upstreams.load(db)).map(entryOfUpstream),
  toStored(entry, old, at, { keyring, findings }) {
    const oldSecrets = old && decryptSecrets(keyring, old);
    const kept = old && oldSecrets && { entry: entryOfUpstream(old), ...oldSecrets };
    const secrets = mergeSecrets(entry, kept, (path, message) => findings.warn([...at, ...path], message));
    return {
      name: entry.name,
      kind: entry.kind,
      url: entry.url,
      settings: writeJson(upstreamSettingsSchema.parse(entry)),
      headerNames: Object.keys(secrets.headers).sort(),
      ...encryptSecrets(keyring, entry, secrets),
      changed: old && {
        headersChanged: !isDeepStrictEqual(secrets.headers, oldSecrets?.headers) || undefined,
        secretChanged: secrets.clientSecret !== oldSecrets?.clientSecret || undefined,
      },
    };
  },
  toColumns: (row) => ({
    kind: row.kind,
    url: row.url,
    settings: row.settings,
    header_names: row.headerNames,
    sealed_headers: row.sealedHeaders,
    sealed_secret: row.sealedSecret,
  }),
  view: (row) => ({ ...viewOfUpstream(row), ...row.changed }),

  // Where trust changed, replicas must load the tools again, with the effects that now count.
  async afterWrite({ db, revision, changes }) {
    const trustIn = (view: Partial<UpstreamView> | null): boolean | undefined => view?.trustAnnotations;
    const names = changes
      .filter(
        ({ kind, before, after }) => kind === 'upstream' && (!before || trustIn(before) !== trustIn(after)),
      )
      .map(({ name }) => name);
    await db.tool.updateMany({
      where: { versions: { some: { upstream: { in: names }, importedEffect: true } } },
      data: { revision },
    });
  },
  async afterRetire({ db }, names) {
    const noSecrets = { headerNames: [], sealedHeaders: null, sealedSecret: null };
    await db.upstream.updateMany({ where: { name: { in: names } }, data: noSecrets });
    await db.import.deleteMany({ where: { upstream: { in: names } } });
  },
  finish: async (apply) => ok(await checkIdentityUpstreams(apply)),
};
