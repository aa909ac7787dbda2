import type { Change } from '#contracts';
import { limits, newId, ok, paced, timeOfId, writeJson, type Err, type Failure, type Result } from '#kernel';
import type { Db, Keyring, Platform } from '#platform';
import { signed, type Columns } from './rows.js';

export const revisionChannel = 'toolgate_revision';

/** Who makes a change: a principal, or `system:…`, which no principal can be named. */
export interface Actor {
  readonly name: string;
  readonly keyId?: string;
}

/** One change to the configuration, in progress. */
export interface Edit {
  readonly db: Db;
  readonly actor: Actor;
  /** Goes on every row that the edit touches, which is how replicas find them. */
  readonly revision: number;
  readonly changes: Change[];
}

export interface Committed<T> {
  readonly value: T;
  readonly revision: number;
  readonly changes: readonly Change[];
}

class Undo<T> extends Error {
  constructor(readonly result: Err<Failure> | Result<Committed<T>>) {
    super();
  }
}

/**
 * Runs `work` as the only change in progress, and commits it with its events and a new revision.
 * A failure undoes it, and so does a dry run, which therefore reports exactly what would happen.
 */
export async function commitChange<T>(
  platform: Platform,
  actor: Actor,
  work: (edit: Edit) => Promise<Result<T>>,
  { dryRun = false, keyring = platform.keyring } = {},
): Promise<Result<Committed<T>>> {
  async function inTransaction(db: Db): Promise<Result<Committed<T>>> {
    const [state] = await db.$queryRaw<{ revision: number }[]>`SELECT revision FROM installation FOR UPDATE`;
    const before = state?.revision ?? 0;
    const edit: Edit = { db, actor, revision: before + 1, changes: [] };
    const done = await work(edit);
    if (!done.ok) throw new Undo<T>(done);
    const { changes, revision } = edit;
    if (dryRun || changes.length === 0) throw new Undo(ok({ value: done.value, revision: before, changes }));

    await insertEvents(keyring, edit);
    for (const { action, name, after } of changes.filter(({ kind }) => kind === 'rollout')) {
      const announcement = platform.announcement(`rollout.${action}`, {
        tool: name,
        actor: actor.name,
        ...after,
      });
      if (announcement) await db.$executeRawUnsafe(announcement.text, ...announcement.values);
    }
    await db.installation.updateMany({ data: { revision } });
    await db.$executeRaw`SELECT pg_notify(${revisionChannel}, '')`;
    return ok({ value: done.value, revision, changes });
  }

  try {
    return await platform.prisma.$transaction(inTransaction, {
      maxWait: limits.commitMsMax,
      timeout: limits.changeMsMax,
    });
  } catch (error) {
    if (error instanceof Undo) return (error as Undo<T>).result;
    throw error;
  }
}

async function insertEvents(keyring: Keyring, { db, actor, revision, changes }: Edit): Promise<void> {
  const rows: Columns[] = [];
  for await (const { before, after, ...what } of paced(changes)) {
    const id = newId();
    rows.push(
      signed(keyring, 'change_events', {
        ...what,
        id,
        at: timeOfId(id).toISOString(),
        revision,
        actor: actor.name,
        key_id: actor.keyId,
        before: before ? writeJson(before) : undefined,
        after: after ? writeJson(after) : undefined,
      }),
    );
  }
  await db.$executeRaw`
    INSERT INTO change_events SELECT * FROM json_populate_recordset(NULL::change_events, ${JSON.stringify(rows)}::text::json)`;
}
