/** Gives the text that stands in for a secret. */
export type Hide = (secret: string) => string;

const { raw } = String;

/** As their issuers document them. Toolgate's own keys come first. */
const tokens = [
  raw`tg_[\w-]{43}`,
  raw`eyJ[\w-]{8,}\.[\w-]*\.[\w-]*(?:\.[\w-]+\.[\w-]+)?`,
  raw`(?:gh[pousr]|hf|npm|gsk|shp(?:at|ca|pa|ss)|do[opr]_v1)_[A-Za-z\d]{30,}`,
  raw`(?:github_pat_|gl(?:pat|dt|rt|ptt|sa)[-_]|pypi-AgE|ya29\.|hv[sbr]\.|GOCSPX-|AIza)[\w-]{20,}`,
  raw`(?:xox[abeprs]|xapp)-\d[\w-]{10,}`,
  raw`sk-(?=[\w-]{0,30}?[A-Za-z\d]{16})[\w-]{20,}`,
  raw`(?:[sr]k_(?:live|test)|whsec)_[A-Za-z\d+/=]{16,}`,
  raw`(?:AKIA|ASIA)[A-Z\d]{16}\b`,
  raw`(?:LTAI|AKID)[A-Za-z\d]{12,32}\b`,
  raw`SG\.[\w-]{22}\.[\w-]{43}`,
  raw`AGE-SECRET-KEY-1[A-Z\d]{58}`,
];

// Between the lines of a key, which may stand in escaped text.
const gap = raw`(?:\s|\\{1,4}[rn]){1,80}`;
const marker = raw`[A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----`;
const keyLine = raw`(?:[A-Za-z\d+/]|\\/){16,4096}={0,2}|(?:Proc-Type|DEK-Info|Version|Comment): [\w ,.:/-]{1,80}`;

const userOfUrl = raw`\\?/\\?/[^\s:/@[]{0,128}:(?!\d*[/?"',])`;

/** The only group of each is the secret. None takes more than the secret's own characters, so nothing hides behind one. */
const inContext = new RegExp(
  [
    raw`(-----BEGIN ${marker}(?:(?:${gap})?(?:${keyLine})){1,500}(?:(?:${gap}[A-Za-z\d+/=]{1,15}){0,2}(?:${gap})?-----END ${marker})?)`,
    // A URL's password. Digits before a path are a port, and only on the web is an @ common in a path.
    raw`:(?<!https?:)${userOfUrl}((?:(?!://)[^\s?"'<>]){1,256})@`,
    raw`:${userOfUrl}(?!\d*#)([^\s@"'<>]{1,256}(?:@[^\s@/?#"'<>,;]{0,256}){0,8})@`,
    raw`://((?=[a-zA-Z]{0,64}\d)[\w-]{20,256})@`,
    raw`:([^\s:]{1,256})@tcp\(`,
    raw` (?:-u|--user) ?["']?[^\s:"']{1,128}:(?!\d+\b|[$\x60])([^\s"';|&]{1,256})`,
    raw`\b(?:mysql|mariadb)\w{0,8}(?: [^\s;|&]{1,80}){0,12}? -p["']?([^\s"';|&]{1,256})`,
    // A header's later cookies. Its first is found by the header's name.
    raw`; [\w.-]{1,64}=(?<=\b[Cc]ookie: [^\n"']{1,400})([^\s;"']{1,4096})`,
    raw`\b[Bb]earer ((?=[\w.~+/-]{0,64}\d)[\w.~+/-]{16,}=*)`,
    raw`\bBasic ((?=[A-Za-z\d]{0,32}[a-z][A-Z\d])[A-Za-z\d+/]{12,}={0,2})`,
    // Whoever has such an address may post to it, or fetch what it signs.
    raw`(?:hooks\.slack\.com/services/|/api/webhooks/\d+/|/bot/v2/hook/|/webhook/send\?key=|telegram\.org/bot)([\w/:-]{20,})`,
    raw`[?&;](?:sig|(?:X-Amz-|X-Goog-|x-oss-|q-)?[Ss]ignature)=([\w%+/=-]{20,})`,
  ].join('|'),
  'g',
);

/** Each of those has one of these. Most values have none, and this is several times as fast to look for. */
const contextHint = /[ @=]|hook|telegram/;

/** No token and no card's number is shorter. */
export const shortestChars = 13;

// One expression for both takes twice as long.
const ownShape = new RegExp(raw`(?:\b(?<!-)|\\[nrt]|%[\dA-F]{2})(${tokens.join('|')})`, 'g');

export function secretsIn(text: string): string[] {
  const found: string[] = [];
  hideShapes(text, (secret) => (found.push(secret), secret));
  return found;
}

/** Hides what is a secret by its own look, wherever it stands. */
export function hideShapes(text: string, hide: Hide): string {
  const rest = contextHint.test(text) && isIn(text, inContext) ? hideGroups(text, inContext, hide) : text;
  return rest.length >= shortestChars && isIn(rest, ownShape) ? hideGroups(rest, ownShape, hide) : rest;
}

/** Asked first, since `replace` with a function is slow even where it finds nothing. */
function isIn(text: string, pattern: RegExp): boolean {
  pattern.lastIndex = 0;
  return pattern.test(text);
}

const hideGroups = (text: string, pattern: RegExp, hide: Hide): string =>
  text.replace(pattern, (whole: string, ...groups: (string | undefined)[]): string => {
    const secret = groups.find((group) => group !== undefined) ?? whole;
    const at = whole.lastIndexOf(secret);
    return whole.slice(0, at) + hide(secret) + whole.slice(at + secret.length);
  });

/** In one piece or in groups, and not as part of a longer number, id or path. */
const digitRuns =
  /(?<![\w.-])(?:[2-6]\d{13,18}|[2-6]\d{3}([ -])(?:\d{4}\1\d{4}\1\d{4}(?:\1\d{3})?|\d{6}\1\d{4,5}))(?!\w|[.-]\w)/g;

/** The first digits and the lengths of Visa, Mastercard, American Express, Diners, JCB, Discover and UnionPay. */
const issued = /^(?:4\d{15}|(?:5[1-5]|2[2-7]|35|6[045])\d{14}|3[47]\d{13}|3[068]\d{12}|62\d{14,17})$/;

export function isCardNumber(digits: string): boolean {
  if (!issued.test(digits)) return false;
  // Luhn's check digit.
  let sum = 0;
  for (let place = 0; place < digits.length; place++) {
    const doubled = Number(digits[digits.length - 1 - place]) * (1 + (place % 2));
    sum += doubled > 9 ? doubled - 9 : doubled;
  }
  return sum % 10 === 0;
}

export const hideCards = (text: string, hide: Hide): string =>
  text.length < shortestChars || !isIn(text, digitRuns)
    ? text
    : text.replace(digitRuns, (run) => {
        // Three more digits may be the card's own, or its security code.
        const digits = run.replace(/\D/g, '');
        return isCardNumber(digits) || (run.length === 23 && isCardNumber(digits.slice(0, 16)))
          ? hide(run)
          : run;
      });
