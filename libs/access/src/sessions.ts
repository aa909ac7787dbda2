import { randomBytes } from 'node:crypto';
import type { Edit } from '#audit';
import { toPage, type Page, type SessionsQuery, type SessionView } from '#contracts';
import { fail, isId, limits, newId, ok, readStored, storable, textIn, writeJson, type Result } from '#kernel';
import { databaseNow, type Db, type Platform, type Prisma } from '#platform';
import { hashKey } from './keys.js';
import { say } from './sentences.js';
import { userOf, type SsoUser } from './sso/map-claims.js';

/** What someone signed in with. Their roles are read from it again whenever it is used. */
export interface Credential {
  readonly keyId?: string;
  readonly sso?: SsoUser;
}

export interface Session extends Credential {
  readonly id: string;
  readonly csrfToken: string;
  readonly expiresAt: Date;
}

const encryptedFor = ({ hash }: Pick<Prisma.SessionModel, 'hash'>): string => `session ${hash}`;

const csrfTokenOf = (cookie: string): string => hashKey(`csrf ${cookie}`);

/** Marks the link that `--demo` prints, and the session that it opens. The mark is hashed too, so it cannot be removed. */
const demoMark = 'demo.';

export const isDemoToken = (token: string): boolean => token.startsWith(demoMark);

const newToken = (forDemo: boolean): string =>
  (forDemo ? demoMark : '') + randomBytes(32).toString('base64url');

/** The database holds only a hash of the cookie. */
export async function openSession(
  { prisma, keyring }: Platform,
  { name, keyId, sso }: Credential & { name: string },
  { notAfter = Infinity, forDemo = false } = {},
): Promise<Session & { cookie: string }> {
  const cookie = newToken(forDemo);
  const hash = hashKey(cookie);
  const createdAt = new Date(databaseNow());
  const expiresAt = new Date(Math.min(notAfter, createdAt.getTime() + limits.sessionMs));
  const oldest = await prisma.session.findMany({
    where: { principal: name },
    orderBy: { id: 'desc' },
    skip: limits.sessionsPerPrincipalMax - 1,
  });
  await prisma.session.deleteMany({
    where: { OR: [{ expiresAt: { lt: createdAt } }, { id: { in: oldest.map((row) => row.id) } }] },
  });
  const { id } = await prisma.session.create({
    data: {
      id: newId(),
      hash,
      principal: name,
      keyId,
      sealedClaims: sso && keyring.encrypt(writeJson(sso), encryptedFor({ hash })),
      providerSubject: storable(textIn(sso?.claims.sub)) || null,
      providerSession: storable(textIn(sso?.claims.sid)) || null,
      createdAt,
      expiresAt,
    },
  });
  return { id, keyId, sso, cookie, csrfToken: csrfTokenOf(cookie), expiresAt };
}

export async function findSession(
  { prisma, keyring, servesDemo }: Platform,
  cookie: string,
  subjectClaim: string | undefined,
): Promise<Session | undefined> {
  if (isDemoToken(cookie) && !servesDemo) return undefined;
  const row = await prisma.session.findUnique({
    where: { hash: hashKey(cookie), link: false, expiresAt: { gt: new Date(databaseNow()) } },
  });
  if (!row) return undefined;
  const claims = row.sealedClaims && keyring.decrypt(row.sealedClaims, encryptedFor(row));
  const stored = claims ? readStored<SsoUser>(claims) : undefined;
  // Named as the person's tokens are now, which can differ from when they signed in.
  const user = stored && userOf(stored.claims, subjectClaim);
  if (user?.ok === false) return undefined;
  return {
    id: row.id,
    keyId: row.keyId ?? undefined,
    sso: user && { ...stored, ...user.value },
    csrfToken: csrfTokenOf(cookie),
    expiresAt: row.expiresAt,
  };
}

/** A token that signs the first owner in, once. The session rests on that owner's key, and ends with it. */
export async function issueSignInLink({ prisma: db, servesDemo }: Platform): Promise<string | undefined> {
  const createdAt = new Date(databaseNow());
  const key = await db.apiKey.findFirst({
    where: { revokedAt: null, expiresAt: null, principal: { retired: false, roles: { has: 'owner' } } },
    orderBy: { id: 'asc' },
  });
  if (!key) return undefined;
  const token = newToken(servesDemo);
  const expiresAt = new Date(createdAt.getTime() + limits.signInLinkMs);
  await db.session.create({
    data: {
      id: newId(),
      hash: hashKey(token),
      link: true,
      principal: key.principalName,
      keyId: key.id,
      createdAt,
      expiresAt,
    },
  });
  return token;
}

export async function redeemSignInLink(db: Db, token: string): Promise<Credential | undefined> {
  const [credential] = await db.$queryRaw<Credential[]>`
    DELETE FROM sessions WHERE hash = ${hashKey(token)} AND link AND expires_at > now() RETURNING key_id AS "keyId"`;
  return credential;
}

export async function endSessions(
  db: Db,
  where: { id?: string; providerSubject?: string; providerSession?: string },
): Promise<void> {
  await db.session.deleteMany({ where });
  // A session that was opened with an access token does not know which of the provider's it came from.
  if (where.providerSubject) await db.session.deleteMany({ where: { ...where, providerSession: null } });
}

const viewOf = ({ id, principal, keyId, createdAt, expiresAt }: Prisma.SessionModel): SessionView => ({
  id,
  principal,
  keyId,
  createdAt: createdAt.toISOString(),
  expiresAt: expiresAt.toISOString(),
});

/** Newest first. */
export async function listSessions(
  db: Db,
  { principal, cursor, limit }: SessionsQuery,
): Promise<Page<SessionView>> {
  const where = { principal, link: false, id: { lt: cursor }, expiresAt: { gt: new Date(databaseNow()) } };
  return toPage(
    (await db.session.findMany({ where, orderBy: { id: 'desc' }, take: limit + 1 })).map(viewOf),
    limit,
    ({ id }) => id,
  );
}

export async function revokeSession({ db, changes }: Edit, id: string): Promise<Result<SessionView>> {
  const row = isId(id) ? await db.session.findUnique({ where: { id } }) : null;
  if (!row) return fail('not_found', say('no_such_session'));
  await endSessions(db, { id });
  changes.push({ kind: 'session', name: row.principal, action: 'revoked', before: viewOf(row), after: null });
  return ok(viewOf(row));
}
