import { sayWith } from '#kernel';

export const sentences = {
  no_such_run: 'No run has this id.',
  no_such_invocation: 'No invocation has this id.',
  reading_not_recorded: 'Your reading could not be recorded, so nothing is shown. Try again shortly.',
  no_such_record: 'No record has this id, and no seal that is kept lists it.',
  query_too_slow:
    'The query took longer than {seconds} s, and was stopped. Narrow it with from and to, or add a filter that few calls match.',
  index_behind: 'The newest calls are still being indexed. Try again shortly.',
  argument_search_forbidden: 'Searching by arguments needs the role auditor or owner.',
  tail_cursor_ahead:
    'The cursor is past the end of the record. It is from another installation, or from before a backup was restored. Start again with from.',
  minutes_not_kept: 'interval: minutes are kept for {hours} hours. Use hour.',
  too_many_points: 'The period has more than {max} {interval}s. Use a later from, or a longer interval.',
  changed_since: '{actor} changed the {kind} {name} after you read it. Nothing was saved.',
  keys_changed_since: '{actor} issued or revoked a {kind} of {name} after you read them. Nothing was saved.',
  no_such_change: 'No change has this id.',
} as const;

export const say = sayWith(sentences);
