import { sayWith } from '#kernel';

export const sentences = {
  changed_since: '{actor} changed the {kind} {name} after you read it. Nothing was saved.',
  keys_changed_since: '{actor} issued or revoked a {kind} of {name} after you read them. Nothing was saved.',
  no_such_change: 'No change has this id.',
} as const;

export const say = sayWith(sentences);
