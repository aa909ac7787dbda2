import {
  foldCase,
  isNumber,
  isObject,
  limits,
  mapMembers,
  mapScalars,
  readJson,
  writeJson,
  type Json,
} from '#kernel';
import { echoCharsMin, hideCutEcho, hideEchoes, masked } from './hide-echoes.js';
import type { Shape } from './schema/shape.js';
import { pathsBelow, type SecretPath } from './secret-paths.js';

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

export const isSecretName = (name: string): boolean => secretNames.has(plainName(name));

export const namesToMask = (names: Iterable<string>): ReadonlySet<string> =>
  new Set([...names].map(plainName));

/** Makes the copies of one call's payloads that may be stored. */
export class Masker {
  private readonly secrets = new Set<string>();

  private resultPaths: readonly SecretPath[] = [];
  /** The last names of those paths, for text and messages, in which a result's layout is lost. */
  private readonly resultNames = new Set<string>();

  /** `otherNames` are masked wherever they stand, for arguments that may not follow their schema. */
  constructor(private readonly otherNames?: ReadonlySet<string>) {}

  /** Arguments that are sent lose nothing but their secrets, so a caller cannot hide the rest behind one. */
  maskArguments(value: Json, shape?: Shape, hidden: readonly SecretPath[] = []): Json {
    return this.hideNamed(this.hideAt(value, hidden), shape, this.otherNames !== undefined);
  }

  /** Adds paths of the result. Arguments are masked first, since these say nothing of them. */
  withResultPaths(paths: readonly SecretPath[]): this {
    this.resultPaths = [...this.resultPaths, ...paths];
    for (const path of paths)
      this.resultNames.add(plainName(path.findLast((step) => !/^(\*+|\d+)$/.test(step)) ?? ''));
    return this;
  }

  /** As `maskReply`, where the value has the layout that the tool's paths describe. */
  maskResult(value: Json): Json {
    return this.withoutEchoes(this.hideNamed(this.hideAt(value, this.resultPaths), undefined, true, false));
  }

  /** Also hides the echoes of every secret met so far. */
  maskReply(value: Json): Json {
    return this.withoutEchoes(this.hideNamed(value, undefined, true));
  }

  private withoutEchoes(copy: Json): Json {
    const secrets = [...this.secrets];
    if (secrets.length === 0) return copy;
    return mapScalars(hideEchoes(copy, secrets), (item) =>
      typeof item === 'string' ? hideCutEcho(item, secrets) : item,
    );
  }

  /** For a transcript, which must hide the secrets of all its calls. */
  learnFrom(other: Masker): void {
    for (const name of other.resultNames) this.resultNames.add(name);
    // With room of their own, so that a result full of tokens does not crowd them out.
    for (const secret of other.secrets)
      if (this.secrets.size < 4 * limits.echoedSecretsMax) this.secrets.add(secret);
  }

  /** Bytes cannot be masked without damage, so the most that can be done is not to store them. */
  isEchoedIn(bytes: Buffer): boolean {
    return [...this.secrets].some((secret) => bytes.includes(secret));
  }

  private isSecret(name: string, layoutLost = true): boolean {
    const plain = plainName(name);
    return (
      secretNames.has(plain) ||
      this.otherNames?.has(plain) === true ||
      (layoutLost && this.resultNames.has(plain))
    );
  }

  private hideAt(value: Json, paths: readonly SecretPath[]): Json {
    if (paths.length === 0) return value;
    if (paths.some((path) => path.length === 0)) return this.hide(value);
    if (Array.isArray(value)) {
      const indexed = paths.some(([first = '']) => /^(\d+|\*)$/.test(first));
      return value.map((item, index) =>
        this.hideAt(item, indexed ? [...paths, ...pathsBelow(paths, String(index))] : paths),
      );
    }
    if (!isObject(value)) return value;
    return mapMembers(value, (item, key) => this.hideAt(item, pathsBelow(paths, key)));
  }

  private hideNamed(value: Json, shape: Shape | undefined, inAnyText: boolean, layoutLost = true): Json {
    if (shape?.secret) return this.hide(value);
    if (Array.isArray(value))
      return value.map((item, index) => this.hideNamed(item, shape?.child(index), inAnyText, layoutLost));
    if (isObject(value)) {
      return mapMembers(value, (item, key) =>
        this.isSecret(key, layoutLost)
          ? this.hide(item)
          : this.hideNamed(item, shape?.child(key), inAnyText, layoutLost),
      );
    }
    if (typeof value !== 'string') return value;
    // It was never decoded into the object that the schema wants, so its secrets cannot be found.
    if (shape?.mayHoldSecret && !shape.allowsTypeOf(value)) return this.hide(value);
    const hidden = this.hideInText(this.hideInMarkup(value));
    // Python spells a Chinese name in escapes.
    if (hidden === value && !value.includes('\\u')) return value;
    const embedded = /^\s*[[{]/.test(value)
      ? readJson(value, { depthMax: limits.argumentsDepthMax })
      : undefined;
    if (!embedded?.ok) return inAnyText ? hidden : value;
    const inside = writeJson(this.hideNamed(embedded.value, undefined, inAnyText));
    return inside.includes(masked) ? inside : value;
  }

  /** Finds secret names as XML elements that hold plain text. */
  private hideInMarkup(text: string): string {
    if (!text.includes('</')) return text;
    return text.replace(
      /(<(?:\w{1,20}:)?([\p{L}\w-]{1,40})(?:\s[^<>]{0,200})?>(?:<!\[CDATA\[)?)([^<]+)/gu,
      (whole, tag: string, name: string, content: string) =>
        this.isSecret(name) && content.trim() ? tag + this.hide(content.replace(/\]\]>$/, '')) : whole,
    );
  }

  /** Finds secret names as keys inside text: JSON that is loose, escaped or cut off, or a form. */
  private hideInText(text: string): string {
    const keys = /(?<![\p{L}\w-])([\p{L}\w-]{1,40})\\{0,8}["']?\s{0,8}[:=：]\s{0,8}/gu;
    let kept = '';
    let from = 0;
    for (let key = keys.exec(text); key; key = keys.exec(text)) {
      if (!this.isSecret(key[1] ?? '')) continue;
      kept += `${text.slice(from, keys.lastIndex)}"${masked}"`;
      const end = endOfValue(text, keys.lastIndex);
      // After "password:", a plain word is more likely prose than the password.
      const [, value] =
        /^["']?(?=\S*\d)([^\s"']{1,200}?)["'.。]?$/.exec(
          text.slice(keys.lastIndex, Math.min(end, keys.lastIndex + 204)),
        ) ?? [];
      if (value) this.remember(value);
      from = keys.lastIndex = end;
    }
    return kept + text.slice(from);
  }

  private hide(value: Json): string {
    this.remember(value);
    return masked;
  }

  private remember(value: Json): void {
    if (value === masked) return;
    if (typeof value === 'string' || isNumber(value)) {
      if (String(value).length >= echoCharsMin && this.secrets.size < limits.echoedSecretsMax)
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
    return (
      start + (/^(?:Bearer |Basic )?[^\s&,;{}[\]\\]+/.exec(text.slice(start))?.[0].length ?? text.length)
    );
  for (let index = start + 1; index < text.length; index++) {
    if (text[index] === quote) return index + 1;
    if (text[index] === '\\') index++;
  }
  return text.length;
}
