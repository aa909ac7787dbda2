import { stringify } from 'csv-stringify/sync';
import type { ExportQuery, InvocationRecord } from '#contracts';
import { limits, shorten, storable, writeJson } from '#kernel';

const asJson = (value: unknown): string | undefined =>
  value === undefined || value === null ? undefined : writeJson(value);

const columns: Readonly<
  Record<string, (record: InvocationRecord) => string | number | boolean | null | undefined>
> = {
  id: ({ id }) => id,
  startedAt: ({ startedAt }) => startedAt,
  principal: ({ principal }) => principal,
  endUser: ({ endUser }) => endUser,
  tool: ({ tool }) => tool,
  version: ({ version }) => version,
  status: ({ status }) => status,
  errorCode: ({ error, degradedBy }) => error?.code ?? degradedBy,
  errorMessage: ({ error }) => error?.message,
  arguments: (record) => asJson(record.arguments),
  result: ({ result }) => asJson(result),
  reason: ({ reason }) => reason,
  rule: ({ rule }) => asJson(rule),
  approver: ({ approver }) => approver,
  approvalReason: ({ approvalReason }) => approvalReason,
  durationMs: ({ durationMs }) => durationMs,
  attempts: ({ attempts }) => attempts,
  protocol: ({ protocol }) => protocol,
  keyId: ({ keyId }) => keyId,
  traceId: ({ traceId }) => traceId,
  parentId: ({ parentId }) => parentId,
  runId: ({ runId }) => runId,
  erased: ({ erased }) => erased && 'true',
};

/** Text that no spreadsheet takes for a formula, or rounds as a number. */
export function inertCell(text: string): string {
  // In locales that split on ; or a tab, quotes protect nothing in the middle of a line, so a cell can start after either.
  const guarded = storable(shorten(text, limits.csvCellCharsMax))
    .replace(/(^|[;\t\r\n])((?:[^\S\t\r\n]|")*[=+\-@＝＋－＠])/g, "$1'$2")
    .replace(/^(?=[\t\r\n]|\d{12,}$|0\d+$|\d+e\d+$)/i, "'");
  return shorten(guarded, limits.csvCellCharsMax);
}

const csvOf = (rows: unknown[][]): string =>
  stringify(rows, { record_delimiter: 'windows', quoted_match: /[\r\n]/, cast: { string: inertCell } });

interface Format {
  readonly contentType: string;
  readonly start: string;
  write(record: InvocationRecord): string;
}

export const exportFormats: Readonly<Record<ExportQuery['format'], Format>> = {
  csv: {
    contentType: 'text/csv; charset=utf-8',
    // Without a byte order mark, Excel reads the file in the machine's own code page.
    start: `\uFEFF${csvOf([Object.keys(columns)])}`,
    write: (record) => csvOf([Object.values(columns).map((cellOf) => cellOf(record))]),
  },
  jsonl: {
    contentType: 'application/x-ndjson; charset=utf-8',
    start: '',
    write: (record) => `${writeJson(record)}\n`,
  },
};
