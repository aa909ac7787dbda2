// Each provider is recognised by claims that it sets itself. Elsewhere, `uid` or `oid` may be a field that people edit.
import { textIn, type JsonObject } from '#kernel';

const guid = String.raw`[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}`;
const entraIssuer = new RegExp(`/(${guid})/(?:v2\\.0)?$`);

const isEntra = ({ iss, tid }: JsonObject): boolean =>
  tid !== undefined && entraIssuer.exec(textIn(iss))?.[1] === tid;

/** Entra's access tokens are of its first version by default, and those name another host as their issuer. */
export function issuersLike(issuer: string): string[] {
  const tenant = entraIssuer.exec(issuer)?.[1];
  const hosts = tenant ? ['sts.windows.net', 'sts.chinacloudapi.cn'] : [];
  return [issuer, ...hosts.map((host) => `https://${host}/${tenant}/`)];
}

/** The claim that has one value for a person in all of a provider's tokens, where that is known. */
export function accountClaimOf(claims: JsonObject): 'oid' | 'uid' | 'sub' | undefined {
  const { oid, jti, ver, cid, uid, typ, sub } = claims;
  // Entra's `sub` differs for each application.
  if (isEntra(claims)) return oid ? 'oid' : undefined;
  // In Okta's access tokens, `sub` is the login, and `uid` is the ID token's `sub`. A service has no `uid`.
  if (ver === 1 && cid && textIn(jti).startsWith('AT.')) return uid ? 'uid' : 'sub';
  if (ver === 1 && textIn(jti).startsWith('ID.')) return 'sub';
  // Keycloak's pairwise subjects are UUIDs of version 3.
  if (typ === 'Bearer' || typ === 'ID')
    return /^[\da-f]{8}-[\da-f]{4}-3/.test(textIn(sub)) ? undefined : 'sub';
  return undefined;
}

/** The `sub` of someone who is named by `uid` or `oid` instead, unless it could be another account's name. */
export function replacedSubject(subject: string, claims: JsonObject): string | undefined {
  const [claim, sub] = [accountClaimOf(claims), textIn(claims.sub)];
  if (!claim || claim === 'sub' || claims[claim] !== subject) return undefined;
  // A login can be changed, even to look like one of Okta's ids.
  return /^0\w{19}$/.test(sub) ? undefined : sub;
}
