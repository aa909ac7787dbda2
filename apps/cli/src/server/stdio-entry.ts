import { homedir } from 'node:os';
import { z } from 'zod';
import type { StdioServer } from '#connectors';
import { nameSchema } from '#contracts';
import { err, isNumber, isObject, ok, type Json, type Result } from '#kernel';

const text = z
  .custom<Json>((value) => typeof value === 'string' || typeof value === 'boolean' || isNumber(value), {
    error: ({ input }) => (input === undefined ? 'is required' : 'must be text'),
  })
  .transform(String)
  .refine((value) => !value.includes('\0'), 'must not hold NUL');

const fields = {
  // Copilot says local.
  type: z.enum(['stdio', 'local']).optional(),
  command: text.refine(Boolean, 'must not be empty'),
  args: z.array(text).nullish(),
  // To VS Code, null leaves a variable out.
  env: z.record(z.string().regex(/^[\w.:-]+$/, "is not a variable's name"), text.nullable()).nullish(),
  cwd: text.nullish(),
  sandbox: z.boolean().default(true),
  disabled: z.boolean().optional(),
  enabled: z.boolean().optional(),
};

const ownFields = Object.keys(fields);

/** True where they differ in case, or by one slip of the hand. A long word may have two letters wrong. */
function isSlipOf(written: string, field: string): boolean {
  let [a, b] = [written.trim().toLowerCase(), field];
  while (a && a[0] === b[0]) [a, b] = [a.slice(1), b.slice(1)];
  while (a && a.at(-1) === b.at(-1)) [a, b] = [a.slice(0, -1), b.slice(0, -1)];
  const length = Math.max(a.length, b.length);
  return length <= 1 || (length === 2 && (field.length > 4 || a === `${b[1]}${b[0]}`));
}

export const otherFieldsOf = (entry: object): string[] =>
  Object.keys(entry).filter((name) => !ownFields.includes(name));

/** A misspelt field is refused, since without it a server could run that must not, or with more rights. */
export const entrySchema = z.looseObject(fields).superRefine((entry, context) => {
  for (const name of otherFieldsOf(entry)) {
    const meant = ownFields.find((field) => isSlipOf(name, field));
    if (meant) context.addIssue({ code: 'custom', path: [name], message: `is not a field: write ${meant}` });
  }
});

/** Why an entry names nothing to start. It never quotes a URL, which may hold a key. */
export function whyPassedOver(name: string, entry: Json): string | undefined {
  if (!isObject(entry)) return undefined;
  if (entry.disabled === true || entry.enabled === false) return 'it is disabled';
  if (entry.command === undefined && (entry.url ?? entry.serverUrl ?? entry.httpUrl) !== undefined)
    return 'it is a remote server. Register its URL as an upstream of kind: mcp';
  if (!nameSchema.safeParse(name).success)
    return 'its name cannot follow stdio: in a URL. Rename it, with at most 64 of A-Z, a-z, 0-9, _ and -';
  return undefined;
}

const placeholder = /\$\{([^{}]+)\}/g;
const variable = /^(?:env:)?(\w+)(?::-(.*))?$/s;
/** A client's file that says ${DATABASE_URL} means its own project's, and must not get the gateway's. */
const gatewaySetting = /^(TOOLGATE_|OTEL_|PG[A-Z]|(DATABASE|REDIS)_URL$)/;

function valueOf(inner: string): string | undefined {
  if (inner === 'userHome') return homedir();
  const [, name = '', fallback] = variable.exec(inner) ?? [];
  const value =
    Object.hasOwn(process.env, name) && !gatewaySetting.test(name) ? process.env[name] : undefined;
  return value || (fallback ?? value);
}

/** Fills in placeholders as clients do. The failure is why it cannot be started. */
export function serverOf({
  command,
  args,
  env,
  cwd,
  sandbox,
}: z.infer<typeof entrySchema>): Result<StdioServer, string> {
  const unfilled = new Set<string>();
  const fill = (written: string, kept: object = {}): string =>
    written.replace(placeholder, (whole, inner: string) => {
      const value = Object.hasOwn(kept, inner) ? whole : valueOf(inner);
      if (value === undefined) unfilled.add(whole);
      return value ?? whole;
    });
  const variables = Object.entries(env ?? {}).flatMap(([name, value]) =>
    value === null ? [] : [[name, fill(value)] as const],
  );
  const own = Object.fromEntries(variables);
  // A shell fills in its own script, and programs such as mcp-remote fill their arguments from the entry's env.
  const isScript = (index: number): boolean =>
    /(^|\/)(ba|da|z)?sh$/.test(command) && /^-\w*c$/.test(args?.[index - 1] ?? '');
  const server = {
    command: fill(command),
    args: (args ?? []).map((arg, index) => (isScript(index) ? arg : fill(arg, own))),
    env: own,
    cwd: cwd ? fill(cwd) : undefined,
    sandbox,
  };
  return unfilled.size === 0
    ? ok(server)
    : err(
        `${[...unfilled].join(' and ')} cannot be filled in. Write the value, or name a variable that is set and is no setting of Toolgate's`,
      );
}
