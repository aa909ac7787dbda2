import { masked } from '../hide-echoes.js';
import type { Hide } from './shapes.js';

export interface Search {
  /** `marked`: by the tool, so its value may be any text, such as a person's name. */
  readonly isSecret: (name: string, value: () => string) => boolean | 'marked';
  readonly hide: Hide;
  /** Take all of a value, even where its end is unclear. Otherwise take only what cannot be a command. */
  readonly greedy: boolean;
}

const { raw } = String;

const elements = /(<(?:\w{1,20}:)?([\p{L}\w-]{1,64})(?:\s[^<>]{0,200})?>(?:<!\[CDATA\[)?)([^<]+)/gu;

/** What joins a name to its value. The only group of each is the name. */
const joints = new RegExp(
  [
    // The sign comes first, which is far quicker to find. Not inside a list with colons, such as an ARN.
    raw`[:=：＝](?<=(?<![:\w.-])([\p{L}\w.-]{1,64})(?:\\{0,8}["'])?\]?\*{0,2}[ \t]{0,64}.)` +
      raw`(?:[=>]|\*\*(?= )| [sS]tr(?:ing)? =| [|>][+-]?\r?\n)?[ \t]{0,64}`,
    raw`--([a-z][\w-]{0,64}) (?![-<|])`,
    // A pair in YAML or XML, and a call such as define('DB_PASSWORD', '…').
    raw`(?:name|key)(?:: |=)["']?([\w.-]{1,64})["']?\s{1,64}value(?:: |=)`,
    raw`\(["']([\w.-]{1,64})["'], ?(?=["'])`,
    // In prose and SQL, only a value with a digit or quotes is told from the rest of the sentence.
    raw`([Pp]assword|PASSWORD|密[码碼钥鑰]|口令|验证码|令牌)(?: is |[是为為] ?|改[为為成] ?| |(?<=\W))[“「【]?(?=[!-~]{0,64}\d|'\S)(?=[\w'"][!-~]{3})`,
    raw`(?:IDENTIFIED BY|identified by) (?=')`,
  ].join('|'),
  'gu',
);

const scheme = raw`(?:(?:Bearer|Basic|[Tt]oken) )?`;

/** A quoted word or a few plain ones, or else a word. Nothing in it can end a statement or start a command. */
const word = new RegExp(
  raw`(\\{0,8}["'])(?!${scheme.slice(0, -1)})((?:(?!\$[({])[^\s"'\x60;\\]){1,4096}|[\p{L}\d]{1,64}(?: [\p{L}\d!.]{1,64}){1,24})\1|` +
    raw`(?:\\{0,8}["']|[“「【])?${scheme}((?:(?!\$[({]|["'\x60;,&\|<>\(\)\[\]\{\}\\])[!-~]){1,4096})`,
  'yu',
);

/** It goes on past a `;` or an `&`, unless another name follows. */
const asciiWord = /(?:(?![,{}[\]\\"']|[;&](?:\s|$|[\w .-]{1,40}=))[!-~]){1,4096}/y;

const noSecret = new RegExp(
  raw`\\*["'“「【]?${scheme}\[masked\]|(?:true|false|null|True|False|None|str|string)\b|\s|$`,
  'y',
);

/** Hides values that follow a secret's name: in XML, JSON that is loose, escaped or cut off, a form, a command, or prose. */
export function hideNamedInText(whole: string, search: Search): string {
  const { isSecret, hide, greedy } = search;
  const text = whole.includes('</') ? hideInElements(whole, search) : whole;
  let closesQuote: ((index: number) => boolean) | undefined;
  let [kept, from] = ['', 0];
  joints.lastIndex = 0;
  for (let joint = joints.exec(text); joint; joint = joints.exec(text)) {
    const start = joints.lastIndex;
    const name = joint[1] ?? joint[2] ?? joint[3] ?? joint[4] ?? joint[5] ?? 'password';
    const secret = isSecret(name, () => wordAt(text.slice(start, start + 80), 0).value);
    if (!secret || matchAt(noSecret, text, start) || (!greedy && (closesQuote ??= quoteCounter(text))(start)))
      continue;
    const { value, at } = wordAt(text, start);
    // After "password:", a plain word is more likely prose than the password, and so its echoes stay.
    if (/\d/.test(value)) hide(value.replace(/\.$/, ''));
    if (greedy && (secret === 'marked' || /["'{[\\]/.test(text.charAt(start)))) {
      const quote = text[start] === "'" ? "'" : '"';
      kept += text.slice(from, start) + quote + masked + quote;
      from = joints.lastIndex = endOfValue(text, start);
      continue;
    }
    // Chinese has no spaces, so a value that no quote or bracket bounds is taken to be ASCII.
    const end = at + (greedy ? (matchAt(asciiWord, text, at)?.[0] ?? '') : value).length;
    if (end === at) continue;
    kept += text.slice(from, at) + masked;
    from = joints.lastIndex = end;
  }
  return from === 0 ? text : kept + text.slice(from);
}

function hideInElements(text: string, { isSecret, hide, greedy }: Search): string {
  return text.replace(elements, (element, tag: string, name: string, content: string) => {
    const whole = content.replace(/\]\]>$/, '').trim();
    if (!whole || !isSecret(name, () => whole)) return element;
    const { value } = greedy ? { value: whole } : wordAt(`"${whole}"`, 0);
    return value ? tag + content.replace(value, () => hide(value)) : element;
  });
}

/** In `echo "token=" && rm`, the quote after the name ends a string and starts no value. Ask about places in order. */
function quoteCounter(text: string): (index: number) => boolean {
  const open = new Set<string>();
  let counted = 0;
  return (index) => {
    for (const [quote] of text.slice(counted, index).matchAll(/(?<!\\)(?:"|(?<!\w)'|'(?![st]\b))/g))
      if (!open.delete(quote)) open.add(quote);
    counted = index;
    return open.has(text.charAt(index));
  };
}

function wordAt(text: string, start: number): { value: string; at: number } {
  const [whole = '', , quoted, bare = ''] = matchAt(word, text, start) ?? [];
  const value = quoted ?? bare;
  return { value, at: start + whole.lastIndexOf(value) };
}

function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

/** One that is escaped or cut off takes the rest of the text. */
function endOfValue(text: string, start: number): number {
  const bare = matchAt(/[^\s"'&,;{}[\]\\][^\s&,;{}[\]\\]*/y, text, start);
  if (bare) return start + bare[0].length;
  let [depth, quote] = [0, ''];
  for (let index = start; index < text.length; index++) {
    const char = text.charAt(index);
    if (char === '\\' && !quote) break;
    if (char === '\\') index++;
    else if (quote) quote = char === quote ? '' : quote;
    else if (char === '"' || char === "'") quote = char;
    else depth += Number('{['.includes(char)) - Number('}]'.includes(char));
    if (!quote && depth <= 0) return index + 1;
  }
  return text.length;
}
