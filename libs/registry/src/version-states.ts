import type { VersionState } from '#contracts';

/** Where a version can go from each state. Its definition never changes. */
export const nextStates: Readonly<Record<VersionState, readonly VersionState[]>> = {
  held: ['candidate', 'stable', 'retired'],
  candidate: ['stable', 'rolled_back'],
  stable: ['superseded', 'rolled_back'],
  superseded: ['stable', 'retired'],
  rolled_back: ['candidate', 'stable', 'retired'],
  retired: [],
};

/** A caller may pin only what was released and not taken back. */
export const servedStates: readonly VersionState[] = ['stable', 'superseded'];
