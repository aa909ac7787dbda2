import { hash, randomBytes } from 'node:crypto';
import type { Edit } from '#audit';
import { toPage, type KeyView, type NewKey, type NewKeyRequest, type Page, type PageQuery } from '#contracts';
import { fail, isId, newId, ok, readStored, storable, type Result } from '#kernel';
import { databaseNow, type Db, type Prisma } from '#platform';
import { noPrincipal } from './refusals.js';
import { say } from './sentences.js';

/** A key is long and random, so a fast hash is enough. */
export const hashKey = (key: string | Buffer): string => hash('sha256', key);

/** The prefix lets secret scanners know it. */
export const keyFrom = (bytes: Buffer): string => `tg_${bytes.toString('base64url')}`;

function viewOfKey(row: Prisma.ApiKeyModel): KeyView {
  return {
    id: row.id,
    principal: row.principalName,
    label: row.label,
    createdAt: row.createdAt.toISOString(),
    expiresAt: row.expiresAt?.toISOString() ?? null,
    revokedAt: row.revokedAt?.toISOString() ?? null,
  };
}

export async function issueKey(
  { db, revision, changes }: Edit,
  principalName: string,
  { label, expiresAt }: NewKeyRequest,
  key = keyFrom(randomBytes(32)),
): Promise<Result<NewKey>> {
  if ((await db.principal.count({ where: { name: principalName, retired: false } })) === 0)
    return noPrincipal(principalName);
  const data = {
    id: newId(),
    principalName,
    hash: hashKey(key),
    label: label && storable(label),
    createdAt: new Date(),
    expiresAt,
    revision,
  };
  const after = viewOfKey(await db.apiKey.create({ data }));
  changes.push({ kind: 'key', name: after.id, action: 'created', before: null, after });
  return ok({ ...after, key });
}

/** Up to two keys of owners that still work. */
const ownerKeys = (db: Db): Promise<{ id: string }[]> =>
  db.apiKey.findMany({
    where: {
      revokedAt: null,
      OR: [{ expiresAt: null }, { expiresAt: { gt: new Date(databaseNow()) } }],
      principal: { retired: false, roles: { has: 'owner' } },
    },
    take: 2,
  });

async function lastOwnerKey(db: Db): Promise<string | undefined> {
  const keys = await ownerKeys(db);
  return keys.length === 1 ? keys[0]?.id : undefined;
}

/** Refuses an edit that takes the role from an owner, or retires one, and leaves no owner a way in. */
export async function checkOwnerCanSignIn({ db, changes }: Edit): Promise<Result<void>> {
  const isOwner = (entry: { roles?: string[] } | null): boolean => entry?.roles?.includes('owner') ?? false;
  const losesOwner = changes.some(
    ({ kind, before, after }) => kind === 'principal' && isOwner(before) && !isOwner(after),
  );
  if (!losesOwner || (await ownerKeys(db)).length > 0) return ok(undefined);
  const mappings = await db.ssoMapping.findMany({ where: { retired: false } });
  return mappings.some(({ definition }) => isOwner(readStored(definition)))
    ? ok(undefined)
    : fail('conflict', say('no_owner_key_left'));
}

export async function revokeKey(edit: Edit, id: string, unlessLast = false): Promise<Result<KeyView>> {
  const row = isId(id) ? await edit.db.apiKey.findUnique({ where: { id } }) : null;
  if (!row) return fail('not_found', say('no_such_key'));
  if (unlessLast && row.id === (await lastOwnerKey(edit.db))) return fail('conflict', say('last_owner_key'));
  return ok(viewOfKey({ ...row, revokedAt: row.revokedAt ?? (await revoke(edit, [row])) }));
}

export async function revokeKeysOf(edit: Edit, principals: string[]): Promise<void> {
  const names = new Set(principals);
  const live = await edit.db.apiKey.findMany({ where: { revokedAt: null } });
  await revoke(
    edit,
    live.filter((row) => names.has(row.principalName)),
  );
}

async function revoke({ db, revision, changes }: Edit, rows: readonly Prisma.ApiKeyModel[]): Promise<Date> {
  const revokedAt = new Date();
  await db.$executeRaw`
    UPDATE api_keys SET revoked_at = ${revokedAt.toISOString()}::text::timestamptz, revision = ${revision}
    WHERE id = ANY(${rows.map((row) => row.id)}::uuid[])`;
  for (const row of rows) {
    changes.push({
      kind: 'key',
      name: row.id,
      action: 'revoked',
      before: viewOfKey(row),
      after: viewOfKey({ ...row, revokedAt }),
    });
  }
  return revokedAt;
}

export async function listKeys(
  db: Db,
  principalName: string,
  { cursor, limit }: PageQuery,
): Promise<Result<Page<KeyView>>> {
  if ((await db.principal.count({ where: { name: principalName } })) === 0) {
    return noPrincipal(principalName);
  }
  const rows = await db.apiKey.findMany({
    where: { principalName, id: { lt: cursor } },
    orderBy: { id: 'desc' },
    take: limit + 1,
  });
  const last = await lastOwnerKey(db);
  const keys = rows.map((row) => ({ ...viewOfKey(row), lastOwnerKey: row.id === last || undefined }));
  return ok(toPage(keys, limit, (key) => key.id));
}
