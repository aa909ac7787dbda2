import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { periodFields, type InvocationRecord, type Tail } from '#contracts';
import { errorCodes, invitesRetry, limits, writeJson } from '#kernel';
import { inLocalZone } from '../client/local-time.js';
import { mayEndInCutLine } from '../client/output-file.js';
import { inert, print, remark } from '../client/print.js';
import { ask, type Answer } from '../client/request.js';
import { readPosition, writePosition } from '../client/tail-position.js';
import { CliError, exitCodes } from '../exit.js';
import { describe, queryOf, type FilterOptions } from './search.js';

export type TailOptions = FilterOptions & { resume?: string };

const pauseMs = limits.sealEveryMs / 2;

/** Prints each call at least once, and again whenever it has changed. The position is saved only after the output. */
export async function tail(options: TailOptions): Promise<void> {
  const { resume } = options;
  const saved = resume === undefined ? undefined : await readPosition(resume);
  const { from, to } = saved ?? { from: fixed('from', options.from), to: fixed('to', options.to) };
  const shown = new LRUCache<string, string>({ max: limits.tailRememberedMax });
  for (const [id, digest] of saved?.shown ?? []) shown.set(id, digest);
  let savedCursor = saved?.cursor;
  if (mayEndInCutLine()) await writeLines(['']);

  async function emit(records: readonly InvocationRecord[], cursor: string): Promise<void> {
    const lines = records.flatMap((record) => {
      const line = options.json ? writeJson(record) : describe(record);
      const digest = createHash('sha256').update(line).digest('base64url').slice(0, 16);
      if (shown.get(record.id) === digest) return [];
      shown.set(record.id, digest);
      return line;
    });
    await writeLines(lines);
    if (resume === undefined || cursor === savedCursor) return;
    const latest = [...shown.rentries()].slice(-limits.pageItemsMax) as [string, string][];
    await writePosition(resume, { cursor, from, to, shown: latest });
    savedCursor = cursor;
  }

  // A stop between the output and the save would print those calls again at the next start.
  let emitting = Promise.resolve();
  for (const signal of ['SIGINT', 'SIGTERM'])
    process.once(
      signal,
      () =>
        void emitting.then(
          () => process.exit(),
          () => undefined,
        ),
    );

  let arrived: InvocationRecord[] = [];
  let isConnected = false;
  for (let cursor = savedCursor ?? (from && '0'); ; isConnected = true) {
    const path = `/api/audit/tail?${queryOf({ ...options, from, to }, { cursor, limit: cursor ? limits.pageItemsMax : 10 })}`;
    const answer = await askUntilAnswered(options, path, isConnected || resume !== undefined);
    if (answer.error) return print(answer, { json: false });
    arrived.push(...(answer.items ?? []));
    cursor = answer.nextCursor ?? '0';
    // The pages of one batch come newest first.
    if (cursor.includes('_')) continue;
    await (emitting = emit(arrived.reverse(), cursor));
    arrived = [];
    if (!answer.more) await sleep(pauseMs);
  }
}

/** A span such as 1h would move on with each request, and drop a call that ends more than an hour after it began. */
function fixed(side: 'from' | 'to', text: string | undefined): string | undefined {
  return periodFields[side].safeParse(inLocalZone(text)).data?.toISOString() ?? text;
}

async function writeLines(lines: readonly string[]): Promise<void> {
  const written = lines.map(
    (line) => new Promise((resolve) => process.stdout.write(`${inert(line)}\n`, resolve)),
  );
  if ((await Promise.all(written)).some(Boolean)) throw new CliError('The output takes no more lines.');
}

/** Waits out a restart or an outage of the server. Without `patient`, it gives up at once, as for a mistyped address. */
async function askUntilAnswered(options: TailOptions, path: string, patient: boolean): Promise<Answer<Tail>> {
  for (let isWaiting = false; ; isWaiting = true) {
    let cause: string;
    try {
      const answer = await ask<Tail>('admin', options, {
        method: 'GET',
        path,
        timeoutMs: 3 * limits.searchMsMax,
      });
      const { error } = answer;
      const mayPass =
        error &&
        (invitesRetry(error.code) || error.code === 'too_slow' || errorCodes[error.code].http >= 500);
      if (isWaiting && !error) remark('Connected again.');
      if (!patient || !mayPass) return answer;
      cause = error.message;
    } catch (error) {
      if (!patient || !(error instanceof CliError) || error.exitCode !== exitCodes.unreachable) throw error;
      cause = error.message;
    }
    if (!isWaiting) remark(`toolgate: ${cause} Trying again until it answers.`);
    await sleep(pauseMs);
  }
}
