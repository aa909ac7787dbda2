import { isDeepStrictEqual } from 'node:util';
import { checkUpstream, secretFilesOf } from '#connectors';
import { upstreamSettingsSchema, type UpstreamEntry, type UpstreamView } from '#contracts';
import { ok, writeJson } from '#kernel';
import {
  decryptSecrets,
  encryptSecrets,
  entryOfUpstream,
  mergeSecrets,
  viewOfUpstream,
  withoutLogin,
  withSecrets,
  type UpstreamRow,
  type UpstreamSecrets,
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
  check: checkUpstream,
  load: (db, name) => db.upstream.findMany({ where: { retired: false, name }, orderBy: { name: 'asc' } }),
  export: async (db) => (await upstreams.load(db)).map(entryOfUpstream),
  toStored(entry, old, at, { keyring, findings }) {
    const oldSecrets = old && decryptSecrets(keyring, old);
    const kept = old && oldSecrets && { entry: entryOfUpstream(old), secrets: oldSecrets };
    const secrets = mergeSecrets(entry, kept, at, findings);
    const differs = (...fields: (keyof UpstreamSecrets)[]): true | undefined =>
      fields.some((field) => !isDeepStrictEqual(secrets[field], oldSecrets?.[field])) || undefined;
    return {
      name: entry.name,
      kind: entry.kind,
      url: entry.url,
      settings: writeJson({ ...upstreamSettingsSchema.parse(entry), proxy: withoutLogin(entry.proxy) }),
      headerNames: Object.keys(secrets.headers ?? {}).sort(),
      queryNames: Object.keys(secrets.query ?? {}).sort(),
      secretFiles: secretFilesOf(withSecrets(entry, secrets)),
      ...encryptSecrets(keyring, entry, secrets),
      changed: old && {
        headersChanged: differs('headers'),
        secretChanged: differs('clientSecret', 'query', 'tlsKey', 'proxy'),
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
    query_names: row.queryNames,
    secret_files: row.secretFiles,
    sealed_access: row.sealedAccess,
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
    const noSecrets = {
      headerNames: [],
      queryNames: [],
      secretFiles: [],
      sealedHeaders: null,
      sealedSecret: null,
      sealedAccess: null,
    };
    await db.upstream.updateMany({ where: { name: { in: names } }, data: noSecrets });
    await db.import.deleteMany({ where: { upstream: { in: names } } });
  },
  finish: async (apply) => ok(await checkIdentityUpstreams(apply)),
};
