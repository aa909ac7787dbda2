import { foldCase } from '#kernel';
import { secretsIn } from './shapes.js';

const anyOf = (words: string): string => `(?:${words.trim().split(/\s+/).join('|')})`;

/** After a secret's word, these say how it is written or which copy it is: `SecretString`, `token_b64`, `pwd2`. */
const forms = String.raw`(?: ?${anyOf(`value val string str text data binary bytes contents? json pem hex b base
  hash hashed plain plaintext raw encrypted encoded header confirm confirmation old new current list
  确认 確認 值 明文 密文 哈希 是 为 為`)}| ?\d)*$`;

/** After `password`, these make it a fact about one: `password_policy`, `passwordExpiresAt`. */
const facts =
  anyOf(`id ids name type kind mode format length size min max count policy rules? strength required
  enabled changed? updated? expir\\w* age at time date days url uri file path ref arn field label hint prompt status
  state source version algorithm method auth authentication less error message`);

/** Before `token`, these make it a place in a list, a piece of text, a coin, or a document's id. */
const plainTokens = anyOf(`paging pagination next prev previous continuation continue cursor marker sync delta
  resume forward backward start starting idempotency lock version sequence chunk block max min num total per first last input output prompt completion
  stop eos bos pad unk mask sell buy doc document folder file node obj wiki spreadsheet`);

/** Before `key`, or the plural `tokens`, these make it one that opens something. */
const opening = anyOf(`priv auth refresh bearer session app application client account
  consumer subscription service sign signing encrypt encryption decryption crypto aes hmac ssh tls ssl gpg pgp master
  root admin shared preshared license licence recovery unseal webhook deploy stream activation mch`);

const secretNames = new RegExp(
  [
    `pass ?(?:words?|wd|phrase|code)(?!(?: .*)? ${facts}(?: |$)|less)`,
    anyOf(`secrets? credentials? cookies? authorization jwt cvv cvc mnemonic`) + forms,
    `(?<!(?:(?:^| )${plainTokens}|page|分[页頁]) ?)(?:token|令牌)${forms}`,
    `(?:(?:^| )${opening}|api|access|secret|private) ?(?:keys?|tokens)${forms}`,
    `(?:^| )${anyOf(`pwd pw otp totp psk creds mima`)}${forms}`,
    `(?:^| )${anyOf(`db user admin root smtp mail ftp redis mysql pg proxy auth key store login`)} ?pass${forms}`,
    `(?:^| )${anyOf(`secret activation auth authorization verification verify security recovery backup otp totp mfa sms`)} codes?$`,
    `(?:^| )(?:basic auth|auth header|auth info|code verifier|(?:client|saml) assertion|key material|sse customer key|seed phrase|keys base 64)$`,
    anyOf(
      `密码 密碼 口令 密钥 密鑰 金鑰 秘钥 私钥 私鑰 凭据 憑據 访问凭证 验证码 驗證碼 授权码 授權碼 安全码 助记词`,
    ) + forms,
  ].join('|'),
);

/** Names that are a secret's only with such a value. Vault's `secret_id` is a UUID, and AWS's is a name. */
const doubtfulNames: readonly (readonly [name: RegExp, value: RegExp])[] = [
  [/(?:^| )pin(?: code)?$/, /^\d{4,12}$/],
  [/(?:^| )secret id$/, /^[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}$/],
  [/^(?:keys?|plaintext)$/, /^(?:[A-Za-z\d+/]{43}=|[A-Za-z\d+/]{86}==)$/],
  [/^(?:auth|pass)$/, /^(?=\D*\d)(?=\d*\D).{7}|^[\w+/]{16,}={0,2}$/],
];

/** How the alias of an unsafe name ends. */
export const aliasEnd = /__[\da-f]{6}$/i;

/** What a member's name tells of its value. */
export interface Name {
  /** Without case or separators, for comparing names. */
  readonly plain: string;
  /** Whatever the value, or where it fits. */
  readonly secret: boolean | RegExp;
  /** It names a thing, so its digits are no card's even where they pass for one. */
  readonly isId: boolean;
  /** It has the form of an alias. */
  readonly isAlias: boolean;
  /** It is itself a secret, as in a table of tokens. */
  readonly holdsSecret: boolean;
  /** If it is the value of a pair such as `{ name: DB_PASSWORD, value: ... }`, the plain names that the other may have. */
  readonly pairedWith?: readonly string[];
}

const known = new Map<string, Name>();

export function readName(name: string): Name {
  const cached = known.get(name);
  if (cached || name.length > 64) return cached ?? classify(name);
  // Most payloads repeat a few names, and some never repeat one.
  if (known.size >= 10_000) known.clear();
  // A copy, since a slice of a payload would keep all of it in memory.
  const copy = structuredClone(name);
  const read = classify(copy);
  known.set(copy, read);
  return read;
}

function classify(name: string): Name {
  // What a name holds is told by its end.
  const words = foldCase(
    name
      .slice(-100)
      .replace(aliasEnd, '')
      .normalize('NFKC')
      .replace(/(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll})|(?<=\p{L})(?=\d)|(?<=\d)(?=\p{L})/gu, ' '),
  )
    .replace(/[^\p{L}\d]+/gu, ' ')
    .trim();
  const plain = foldCase(name).replace(/[\s_.-]/g, '');
  return {
    plain,
    secret:
      secretNames.test(words) ||
      // In odd letter case, as `tOKEN`, the words are not where they seem.
      /^(?:(?:access|refresh)?token|passw(?:or)?d|(?:client)?secret|apikey|authorization)$/.test(plain) ||
      (doubtfulNames.find(([pattern]) => pattern.test(words))?.[1] ?? false),
    isId:
      /(?:(?:^| )(?:ids?|no|number|sn)|号|號)$/.test(words) &&
      !/card|^(?:cc|pan|bank) |account|卡|账|帳|^n/.test(words),
    isAlias: aliasEnd.test(name),
    holdsSecret: name.length > 8 && secretsIn(name).length > 0,
    pairedWith: /(?:value|值)$/.test(plain)
      ? ['name', 'key', '名'].map((end) => plain.replace(/(?:value|值)$/, end))
      : undefined,
  };
}

export const isSecretName = (name: string): boolean => readName(name).secret === true;

export const namesToMask = (names: Iterable<string>): ReadonlySet<string> =>
  new Set([...names].map((name) => readName(name).plain));
