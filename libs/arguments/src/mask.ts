import { foldCase, isNumber, isObject, limits, mapMembers, readJson, writeJson, type Json } from '#kernel';
import type { Shape } from './schema/shape.js';

export const masked = '[masked]';

const plainName = (name: string): string => foldCase(name).replace(/[\s_.-]/g, '');

// Whole names only: `token` is a secret, and `max_tokens` or `page_token` is not.
const secretNames: ReadonlySet<string> = new Set(
  `password passwd pwd passphrase new_password old_password current_password confirm_password
   secret client_secret app_secret api_secret secret_key secret_access_key private_key api_key x_api_key access_key
   token access_token refresh_token id_token auth_token api_token session_token bearer_token
   authorization proxy_authorization cookie set_cookie credential credentials cvv cvc
   密码 密碼 口令 密钥 密鑰 令牌 私钥`
    .split(/\s+/)
    .map(plainName),
);

export const namesToMask = (names: Iterable<string>): ReadonlySet<string> =>
  new Set([...names].map(plainName));

/** Makes the copies of one call's payloads that may be stored. */
export class Masker {
  private readonly secrets = new Set<string>();

  /** `otherNames` are masked wherever they stand, for arguments that may not follow their schema. */
  constructor(private readonly otherNames?: ReadonlySet<string>) {}

  /** Arguments that are sent lose nothing but their secrets, so a caller cannot hide the rest behind one. */
  maskArguments(value: Json, shape?: Shape): Json {
    return this.hideNamed(value, shape, this.otherNames !== undefined);
  }

  /** Also hides the echoes of every secret met so far. */
  maskReply(value: Json): Json {
    const copy = this.hideNamed(value, undefined, true);
    return this.secrets.size > 0 ? hideEchoes(copy, [...this.secrets]) : copy;
  }

  private isSecret(name: string): boolean {
    const plain = plainName(name);
    return secretNames.has(plain) || this.otherNames?.has(plain) === true;
  }

  private hideNamed(value: Json, shape: Shape | undefined, inAnyText: boolean): Json {
    if (shape?.secret) return this.hide(value);
    if (Array.isArray(value))
      return value.map((item, index) => this.hideNamed(item, shape?.child(index), inAnyText));
    if (isObject(value)) {
      return mapMembers(value, (item, key) =>
        this.isSecret(key) ? this.hide(item) : this.hideNamed(item, shape?.child(key), inAnyText),
      );
    }
    if (typeof value !== 'string') return value;
    const hidden = this.hideInText(value);
    if (hidden === value) return value;
    const embedded = /^\s*[[{]/.test(value)
      ? readJson(value, { depthMax: limits.argumentsDepthMax })
      : undefined;
    if (embedded?.ok) return writeJson(this.hideNamed(embedded.value, undefined, inAnyText));
    return inAnyText ? hidden : value;
  }

  /** Finds secret names as the quoted keys of JSON inside text, which may be escaped or cut off. */
  private hideInText(text: string): string {
    const keys = /["']([^"'\\]{1,40})\\{0,8}["']\s{0,8}:\s{0,8}/g;
    let kept = '';
    let from = 0;
    for (let key = keys.exec(text); key; key = keys.exec(text)) {
      if (!this.isSecret(key[1] ?? '')) continue;
      kept += `${text.slice(from, keys.lastIndex)}"${masked}"`;
      from = keys.lastIndex = endOfValue(text, keys.lastIndex);
    }
    return kept + text.slice(from);
  }

  private hide(value: Json): string {
    this.remember(value);
    return masked;
  }

  private remember(value: Json): void {
    if (typeof value === 'string' || isNumber(value)) {
      // Shorter ones occur by chance all over a payload.
      if (String(value).length >= 4 && this.secrets.size < limits.echoedSecretsMax)
        this.secrets.add(String(value));
    } else if (typeof value === 'object' && value !== null) {
      for (const item of Object.values(value)) this.remember(item);
    }
  }
}

/** Where a value inside text ends. One that is nested, escaped or cut off takes the rest of the text. */
function endOfValue(text: string, start: number): number {
  const quote = text[start];
  if (quote !== '"' && quote !== "'")
    return start + (/^[\w.+-]+/.exec(text.slice(start, start + 512))?.[0].length ?? text.length);
  for (let index = start + 1; index < text.length; index++) {
    if (text[index] === quote) return index + 1;
    if (text[index] === '\\') index++;
  }
  return text.length;
}

/** A copy of `value` with each of `secrets` hidden, as it is and as a URL or JSON text would spell it. */
export function hideEchoes(value: Json, secrets: readonly string[]): Json {
  const spellings = secrets.flatMap((secret) => [
    secret,
    encodeURIComponent(secret.toWellFormed()),
    JSON.stringify(secret).slice(1, -1),
  ]);
  const longestFirst = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  const inText = (text: string): string =>
    longestFirst.reduce((rest, secret) => rest.replaceAll(secret, masked), text);

  function visit(item: Json): Json {
    if (typeof item === 'string') return item === masked ? item : inText(item);
    if (isNumber(item)) return secrets.includes(String(item)) ? masked : item;
    if (Array.isArray(item)) return item.map(visit);
    return isObject(item) ? mapMembers(item, visit) : item;
  }
  return visit(value);
}
