import { sayWith } from '#kernel';

export const sentences = {
  manifest_not_applied: 'The manifest was not applied.',
  noun_upstream: 'upstream',
  noun_group: 'group',
  noun_tool: 'tool',
  noun_role: 'role',
  noun_principal: 'principal',
  noun_sso_mapping: 'SSO mapping',
  noun_agent: 'agent',
  entry_named: 'the {noun} {name}',
  entry_missing: 'There is no {noun} {name}.',
  dependency_missing: 'there is no {noun} {name}',
  dependency_of_other_kind: '{name} has kind: {kind}, and this needs kind: {needed}',
  entry_in_use: 'The {noun} {name} cannot be retired: {why}.',
  left_without_it: '{users} would be left without it',
  versions_left_without_it:
    '{users} would be left without it. First retire these versions, or their tools: {versions}',
  role_still_held: 'it is held by {users}',
  more_entries: 'and {count} more',
  kind_in_use: 'cannot change under {users}',
  revision_moved:
    'The configuration is no longer at revision {revision}. Read it again, and repeat your change.',
  last_owner_removed: 'This would remove the last owner. Keep a principal with the role owner.',
  built_in_role_for_all: 'gives a built-in role to everyone who can sign in at the provider',
  cache_shared_with_identity: 'cannot be true, since {upstream} is told who is calling',
  identity_with_shared_cache: 'cannot be true while {tool} has a shared cache',
  tested_by_role: '{misfit}, which the role {role} tests at {path}',
  rule_never_allows_unfit: '{misfit}. The rule covers {count} such tools, which it never allows',
  rule_always_applies_to_unfit:
    '{misfit}. The rule covers {count} such tools, which it always applies to, unless it says exists: true',
  step_argument_unknown: '{tool} has no such argument, so this step will be refused',
  step_argument_missing: '{tool} requires {name}, so this step will be refused',
  restore_needs_upstream:
    '{tool} cannot be restored, since its upstream {upstream} is retired. Register that again first.',
  document_manifest: 'manifest',
  the_manifest: 'The manifest',
  document_empty: 'The {name} is empty.',
  document_not_json: 'The {name} is not valid JSON: {fault}.',
  document_not_yaml: 'The {name} is not valid YAML: {fault}.',
  yaml_place: 'at line {line}, column {column}',
  yaml_fault_at: '{fault} {place}',
  yaml_second_document: 'a second document starts {place}, and only one is read',
  yaml_too_deep: 'the nesting is deeper than {max} levels',
  yaml_key_not_text: 'a key is not plain text {place}; quote a value that holds { or [',
  yaml_key_twice: 'the key {key} appears twice, the second time {place}',
  yaml_leading_zero: 'the number {place} would lose its leading zero; put it in quotes',
  yaml_number_not_json: 'the number {place} is not one that JSON can hold',
  yaml_aliases_too_large: 'its aliases expand to more than {max}',
  yaml_tag_not_json: 'it uses a tag that JSON has no type for',
  yaml_too_costly: 'it takes too much time or memory to read. Send it as JSON',
  workflow_named: 'the workflow {name}',
  used_as_step:
    'it is a step of {workflows}, in versions that are served, held or open to pinning. If one is still served, first release a version without that step (apply with --release and without --prune). Then run: {commands:clauses}',
  restore_rolled_back:
    'The definition of {tool} was rolled back, so a restore does not release it. Restore it without a release. To serve it after all, then release its new version by number.',
} as const;

export const say = sayWith(sentences);
