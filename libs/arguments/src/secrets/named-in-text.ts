import { masked } from '../hide-echoes.js';
import type { Hide } from './shapes.js';

export interface Search {
  readonly isSecret: (name: string, value: () => string) => boolean;
  readonly hide: Hide;
  /** Where a value's end is unclear, take the rest of the text. Otherwise take one word, so that nothing hides behind it. */
  readonly greedy: boolean;
}

const elements = /(<(?:\w{1,20}:)?([\p{L}\w-]{1,64})(?:\s[^<>]{0,200})?>(?:<!\[CDATA\[)?)([^<]+)/gu;

/** Each finds what joins a name to a value, and only then looks back for the name, which is far quicker. */
const joints = new RegExp(
  [
    // Not inside a list with colons, such as an ARN.
    String.raw`[:=：](?<=(?<![:\w.-])([\p{L}\w.-]{1,64})(?:\\{0,8}["'])?\]?\s{0,8}.)[=>]?\s{0,8}`,
    String.raw`--([a-z][\w-]{0,64}) (?![-<|])`,
    // In prose and SQL, only a value with a digit or quotes is told from the rest of the sentence.
    String.raw`([Pp]assword|PASSWORD|密[码碼钥鑰]|口令)(?: is |[是为為] ?| |(?<=\W))(?=[!-~]{0,64}\d|'\S)(?=[\w'"][!-~]{3})`,
    String.raw`(?:IDENTIFIED BY|identified by) (?=')`,
  ].join('|'),
  'gu',
);

/** A quoted value, or a word, with nothing in it that would end a statement or start a command. */
const word =
  /(\\{0,8}["'])((?:(?!\$[({])[^"'`;\\\n]){1,256})\1|(?:\\{0,8}["'])?(?:(?:Bearer|Basic|[Tt]oken) )?((?:(?!\$[({]|["'`;,&|<>()[\]{}\\])[!-~]){1,4096})/y;

const noSecret = /\\*["']?(?:(?:Bearer|Basic|[Tt]oken) )?\[masked\]|(?:true|false|null|True|False|None)\b/y;

/** Hides values that follow a secret's name: in XML, JSON that is loose, escaped or cut off, a form, a command, or prose. */
export function hideNamedInText(whole: string, { isSecret, hide, greedy }: Search): string {
  const text = !whole.includes('</')
    ? whole
    : whole.replace(elements, (element, tag: string, name: string, content: string) => {
        const value = content.replace(/\]\]>$/, '');
        return value.trim() && isSecret(name, () => value)
          ? tag + hide(value) + content.slice(value.length)
          : element;
      });

  let [kept, from] = ['', 0];
  joints.lastIndex = 0;
  for (let joint = joints.exec(text); joint; joint = joints.exec(text)) {
    const start = joints.lastIndex;
    const name = joint[1] ?? joint[2] ?? joint[3] ?? 'password';
    if (
      !isSecret(name, () => wordAt(text.slice(start, start + 80), 0).value) ||
      matchAt(noSecret, text, start)
    )
      continue;
    const { value, at } = wordAt(text, start);
    // After "password:", a plain word is more likely prose than the password, and so its echoes stay.
    if (/\d/.test(value)) hide(value.replace(/\.$/, ''));
    if (greedy && joint[1]) {
      kept += `${text.slice(from, start)}"${masked}"`;
      from = joints.lastIndex = endOfValue(text, start);
    } else if (value) {
      kept += text.slice(from, at) + masked;
      from = joints.lastIndex = at + value.length;
    }
  }
  return kept + text.slice(from);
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

const bareValue = /(?:(?:Bearer|Basic|[Tt]oken) )?[^\s&,;{}[\]\\]+/y;

/** One that is nested, escaped or cut off takes the rest of the text. */
function endOfValue(text: string, start: number): number {
  const quote = text[start];
  if (quote !== '"' && quote !== "'")
    return matchAt(bareValue, text, start) ? bareValue.lastIndex : text.length;
  for (let index = start + 1; index < text.length; index++) {
    if (text[index] === quote) return index + 1;
    if (text[index] === '\\') index++;
  }
  return text.length;
}
