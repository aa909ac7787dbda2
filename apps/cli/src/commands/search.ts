import { open, rename, rm } from 'node:fs/promises';
import { pipeline } from 'node:stream/promises';
import type { InvocationRecord, Page } from '#contracts';
import { codeOf, messageOf, shorten, writeJson } from '#kernel';
import { inLocalZone, localTime } from '../client/local-time.js';
import { print, remark, say } from '../client/print.js';
import { answerIn, ask, exchange, type Answer, type RemoteOptions } from '../client/request.js';
import { CliError, exitCodes } from '../exit.js';

const passedOn = [
  'tool',
  'principal',
  'endUser',
  'status',
  'errorCode',
  'minDurationMs',
  'runId',
  'parentId',
] as const;

export type FilterOptions = RemoteOptions &
  Partial<Record<(typeof passedOn)[number] | 'toolVersion' | 'from' | 'to', string>> & { arg?: string[] };
export type SearchOptions = FilterOptions & { limit?: number; cursor?: string };
export type ExportOptions = FilterOptions & { format?: string; timeZone?: string };

export function queryOf(options: FilterOptions, more: Record<string, string | number | undefined>): string {
  const fields = [
    ...passedOn.map((name) => [name, options[name]]),
    ...Object.entries({
      version: options.toolVersion,
      from: inLocalZone(options.from),
      to: inLocalZone(options.to),
      ...more,
    }),
    ...(options.arg ?? []).map((pair) => [
      `arg.${pair.slice(0, pair.indexOf('='))}`,
      pair.slice(pair.indexOf('=') + 1),
    ]),
  ];
  return new URLSearchParams(
    fields
      .filter(([, value]) => value !== undefined)
      .map(([name, value]): [string, string] => [String(name), String(value)]),
  ).toString();
}

// Quoted where it could pass for more than one field, or one line.
const word = (text: string): string => (/^[^\s"]+$/.test(text) ? text : writeJson(text));

export function describe({
  id,
  startedAt,
  principal,
  endUser,
  tool,
  version,
  status,
  error,
  durationMs,
  approver,
  ...record
}: InvocationRecord): string {
  const facts = [
    localTime(startedAt),
    word(principal) + (endUser ? ` for ${word(endUser)}` : ''),
    word(tool) + (version ? ` v${version}` : ''),
    status + (error ? ` (${error.code})` : ''),
    durationMs !== undefined && `${durationMs} ms`,
    record.rule && `rule ${record.rule.role}[${record.rule.index}]`,
    approver && `decided by ${word(approver)}`,
  ];
  const args = record.erased
    ? '(erased)'
    : record.arguments === undefined
      ? ''
      : shorten(writeJson(record.arguments), 200);
  return `${facts.filter(Boolean).join('  ')}\n  ${id}  ${args}`.trimEnd();
}

export async function search(options: SearchOptions): Promise<void> {
  const path = `/api/invocations?${queryOf(options, { limit: options.limit ?? 20, cursor: options.cursor })}`;
  print(
    await ask<Page<InvocationRecord>>('admin', options, { method: 'GET', path }),
    options,
    ({ items, nextCursor }) => {
      for (const record of items) say(describe(record));
      if (items.length === 0) remark('No call matches.');
      if (nextCursor) remark(`For older ones, add: --cursor ${nextCursor}`);
    },
  );
}

export async function exportRecords(file: string | undefined, options: ExportOptions): Promise<void> {
  // So that a date in --from or --to is a day in that zone too.
  if (options.timeZone) process.env.TZ = options.timeZone;
  const format = options.format ?? (options.json || /\.(nd)?jsonl?$/i.test(file ?? '') ? 'jsonl' : 'csv');
  // Under another name until it is whole, so that a failure leaves no part, and spoils no earlier file.
  const partial = `${file}.${process.pid}.part`;
  const target =
    file === undefined || file === '-'
      ? undefined
      : await open(partial, 'wx', 0o600).catch((error: unknown) => {
          throw new CliError(`Cannot write ${file} (${codeOf(error)}).`, exitCodes.usage);
        });
  try {
    const answer = await exchange<Answer<object> | undefined>(
      'admin',
      options,
      {
        method: 'GET',
        path: `/api/audit/export?${queryOf(options, { format, timeZone: options.timeZone })}`,
      },
      (response) =>
        response.statusCode === 200
          ? pipeline(response.body, target?.createWriteStream() ?? process.stdout).then(
              () => undefined,
              (error: unknown) => ({
                error: {
                  code: 'interrupted' as const,
                  message: `The export was cut off (${messageOf(error)}). Try a shorter period.`,
                },
              }),
            )
          : answerIn(response),
    );
    if (answer) return print(answer, options);
    if (!target || !file) return;
    await rename(partial, file);
    remark(`Wrote ${file}.`);
  } finally {
    await target?.close();
    if (target) await rm(partial, { force: true });
  }
}
