import type { Db, Prisma } from '#platform';

/** The ids of the keys that an actor issued: itself, or through a key that it had issued. Change events are never dropped. */
export async function keysFromActor(db: Db, actor: string): Promise<Set<string>> {
  const found = new Set<string>();
  for (let issuer: Prisma.ChangeEventWhereInput = { actor }; ;) {
    const where = { kind: 'key', action: 'created', ...issuer };
    const events = await db.changeEvent.findMany({ where, select: { name: true } });
    const ids: string[] = events.map(({ name }) => name).filter((id) => !found.has(id));
    if (ids.length === 0) return found;
    for (const id of ids) found.add(id);
    issuer = { keyId: { in: ids } };
  }
}
