import { sayWith } from './sentence.js';

export const sentences = {
  json_key: 'a key in double quotes',
  json_long_number: 'a number has more than {max} digits {place}',
  json_bad_escape: 'the string {place} has a bad escape or a raw control character',
  json_cut_in_string: 'the text ends inside the string that starts {place}',
  json_cut_off: 'the text ends where {what} should follow',
  json_expected: 'expected {what} {place}',
  json_place: 'at line {line}, column {column}',
  json_too_many_values: 'it has more than {max} values',
  json_too_deep: 'the nesting is deeper than {max} levels {place}',
  json_repeated_key: 'the key {key} appears twice',
  json_comma_or: '"," or "{closer}"',
  json_colon: '":"',
  problem_list: '{lead} {problems:clauses}.',
  problem_at: '{path}: {problem}',
  more_problems: 'and {count} more',
  json_trailing_text: 'more text follows the value',
  not_utf8: '{what} is not UTF-8 text. Save or send it as UTF-8.',
  json_value: 'a value',
} as const;

export const say = sayWith(sentences);
