import type { Outcome } from '#contracts';
import { errorCodes, readStored } from '#kernel';
import type { Db, Keyring, Prisma } from '#platform';
import { decryptPart, encryptPart, type EncryptedPart } from '../open-call.js';

const columns = { arguments: 'sealedArguments', context: 'sealedContext', outcome: 'sealedOutcome' } as const;

/** Leaves of an end user's ended calls only how they ended, so that their idempotency keys still prevent a repeat. */
export async function forgetResults(db: Db, keyring: Keyring, endUser: string): Promise<void> {
  const open = await db.openCall.findMany({
    where: { endUser, sealedOutcome: null, suspensions: { not: null } },
    select: { id: true },
  });
  // A workflow that has not ended goes on from its steps' results.
  const unneeded = [{ parentId: null }, { parentId: { notIn: open.map(({ id }) => id) } }];
  return rewrite(db, { endUser, sealedOutcome: { not: null }, OR: unneeded }, (encrypted, id, part) => {
    const { status, error, durationMs } = readStored<Outcome>(decryptPart(keyring, id, part, encrypted));
    const bare: Outcome = {
      status,
      durationMs,
      error: error && { code: error.code, message: errorCodes[error.code].meaning },
    };
    return encryptPart(keyring, id, part, bare);
  });
}

export function reencryptOpenCalls(db: Db, old: Keyring, next: Keyring): Promise<void> {
  return rewrite(db, {}, (encrypted, id, part) =>
    encryptPart(next, id, part, decryptPart(old, id, part, encrypted)),
  );
}

async function rewrite(
  db: Db,
  where: Prisma.OpenCallWhereInput,
  change: (encrypted: string, id: string, part: EncryptedPart) => string,
): Promise<void> {
  // Few at a time, since a result can be megabytes.
  for (let after: string | undefined, more = true; more;) {
    const calls = await db.openCall.findMany({
      where: { ...where, id: { gt: after } },
      orderBy: { id: 'asc' },
      take: 50,
    });
    const changed = (part: EncryptedPart): (string | null)[] =>
      calls.map((call) => call[columns[part]] && change(call[columns[part]] ?? '', call.id, part));
    await db.$executeRaw`
      UPDATE open_calls SET sealed_arguments = arguments, sealed_context = context, sealed_outcome = outcome
      FROM unnest(${calls.map(({ id }) => id)}::uuid[], ${changed('arguments')}::text[], ${changed('context')}::text[], ${changed('outcome')}::text[])
        AS changed (call, arguments, context, outcome)
      WHERE id = call`;
    after = calls.at(-1)?.id;
    more = after !== undefined;
  }
}
