import { sayWith } from '#kernel';

export const sentences = {
  disk_full: "Postgres's disk is full, so Toolgate cannot write. Free some space there.",
  disk_error: "Postgres's disk reports errors, so Toolgate cannot write. See Postgres's log.",
  read_only: 'Postgres is read-only, so Toolgate cannot write. Use the primary, and allow writes there.',
  no_privilege: "Postgres denies Toolgate's user a privilege, so Toolgate cannot write. Grant it again.",
} as const;

export const say = sayWith(sentences);
