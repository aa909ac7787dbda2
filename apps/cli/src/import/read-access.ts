import { CliError, exitCodes } from '../exit.js';

export interface AccessOptions {
  readonly from?: string;
  readonly header?: string[];
  readonly query?: string[];
}

export interface Credentials {
  readonly headers?: Record<string, string>;
  readonly query?: Record<string, string>;
}

/** An upstream's URL is shown to auditors, so its query moves to `query`, which is encrypted. No fault quotes a value. */
export function readAccess({ from, header = [], query = [] }: AccessOptions): {
  from?: string;
  credentials: Credentials;
} {
  const [, url = from, search = ''] = /^([^?#]*)\?([^#]*)$/.exec(from ?? '') ?? [];
  const headers = pairsOf(
    header,
    /^([\w!#$%&'*+.^`|~-]+):[\t ]*([\t -~]*)$/,
    '--header must be "Name: value", in ASCII.',
  );
  const pairs = [
    ...new URLSearchParams(search),
    ...pairsOf(query, /^([^=]+)=(.*)$/, '--query must be name=value.'),
  ];
  return { from: url, credentials: { headers: recordOf(headers), query: recordOf(pairs) } };
}

const pairsOf = (lines: readonly string[], form: RegExp, fault: string): [string, string][] =>
  lines.map((line) => {
    const [, name, value = ''] = form.exec(line.trim()) ?? [];
    if (name === undefined) throw new CliError(fault, exitCodes.usage);
    return [name, value];
  });

function recordOf(pairs: readonly [string, string][]): Record<string, string> | undefined {
  const [twice] = pairs.find(([name], index) => pairs.findIndex(([other]) => other === name) < index) ?? [];
  if (twice !== undefined)
    throw new CliError(`${twice} is given twice, and can have only one value.`, exitCodes.usage);
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}
