import type { Change } from '#contracts';
import { limits, newId, ok, paced, timeOfId, writeJson, type Err, type Failure, type Result } from '#kernel';
import type { Db, Keyring, Platform } from '#platform';
import { signed, type Columns } from './rows.js';

export const revisionChannel = 'toolgate_revision';

/** Who makes a change: a principal, or `system:…`, which no principal can be named. */
export interface Actor {
  readonly name: string;
  readonly keyId?: string;
  /** Gives the check of each change, which returns a refusal or nothing. Only `system:…` needs none. */
  readonly loadPolicy?: (db: Db) => Promise<(change: Change) => Result<never> | undefined>;
}

/** One change to the configuration, in progress. */
export interface Edit {
  readonly db: Db;
  readonly keyring: Keyring;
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
 * Runs `work` as the only change in progress, checks that the actor may make it, and commits it with its events.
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
    const edit: Edit = { db, keyring, actor, revision: before + 1, changes: [] };
    // Loaded first, so that a change cannot give its actor the right to make it.
    const refusalOf = await actor.loadPolicy?.(db);
    const done = await work(edit);
    const { changes, revision } = edit;
    // Before `done`, whose failure may tell of things that the actor may not touch.
    for (const change of changes) {
      const refusal = refusalOf ? refusalOf(change) : assertNeedsNoPolicy(actor, change);
      if (refusal) throw new Undo<T>(refusal);
    }
    if (!done.ok) throw new Undo<T>(done);
    if (dryRun || changes.length === 0) throw new Undo(ok({ value: done.value, revision: before, changes }));

    await insertEvents(edit);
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

/** An `audit` event records an erasure that has already happened, so it is never refused. */
function assertNeedsNoPolicy({ name }: Actor, { kind }: Change): undefined {
  if (!name.startsWith('system:') && kind !== 'audit')
    throw new Error(`${name} has no policy for its changes.`);
}

async function insertEvents({ db, keyring, actor, revision, changes }: Edit): Promise<void> {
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
