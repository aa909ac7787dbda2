import type { VersionState } from '#contracts';

/** Where a version can go from each state. Its definition never changes. */
export const nextStates: Readonly<Record<VersionState, readonly VersionState[]>> = {
  held: ['stable', 'retired'],
  stable: ['superseded', 'rolled_back'],
  superseded: ['stable', 'retired'],
  rolled_back: ['stable', 'retired'],
  retired: [],
};

/** A caller may pin only what was released and not taken back. */
export const servedStates: readonly VersionState[] = ['stable', 'superseded'];
