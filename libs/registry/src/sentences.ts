import { sayWith } from '#kernel';

export const sentences = {
  name_not_snake_case: '{name} is not snake_case, which models call most reliably',
  description_too_short:
    'the description of {name} is too short. Say what the tool does, when to use it and what it returns',
  description_empty:
    'the description of {name} is empty. Say what the tool does, when to use it and what it returns',
  parameter_undescribed: 'the parameter {name} has no description',
  default_undescribed:
    'the description of {name} omits its default ({value}), which some models are never shown',
  secret_default_undescribed:
    'the description of {name} omits its default, which some models are never shown',
  reads_alike: '{name} reads nearly like {other}. Say how they differ, or a model will mix them up',
  workflow_effect_left_out: "is left out: each call of a workflow takes the strongest of its steps' effects",
  waiting_timeout_left_out: 'is left out: it is only for an inline workflow',
  retries_not_for_write:
    'is not for a write, which is never repeated. If repeating it is safe, say effect: idempotent',
  policy_not_for_workflow: 'is not for a workflow. Its steps keep their own',
  policy_only_for_read: "is only for effect: read, and this tool's is {effect}",
  timeout_needs_queue: 'is above {max}, which needs execution: queued',
  fallback_too_large: "is larger than the tool's results may be",
  builtin_needs_argument: 'must have {argument}, which {builtin} reads. Leave parameters out to use its own',
  effect_distrusted:
    "is only the server's claim, which is not trusted, so {tool} runs as a write. To make it your own, say importedEffect: none",
  blocked_by_lost_edits:
    'Version {version} of {tool} cannot be released, since an import could not carry over these edits: {edits:clauses}. Apply the tool with the edits made in its new parameters. For those that are then still listed, or to give them up, run: toolgate drop-edits {tool} {version}',
  lost_edit_at: '{path} ({edit})',
  more_lost_edits: 'and {count} more',
  tool_missing: 'There is no tool {name}.',
  tool_is_retired: 'The tool {name} is retired.',
  upstream_missing: 'There is no upstream {name}.',
  version_missing: '{name} has no version {version}. Its versions are 1 to {last}.',
  only_version_left: 'Version {version} is the only one left. Retire the tool instead.',
  version_upstream_retired:
    'Version {version} uses the upstream {upstream}, which is retired. Register it again first.',
  version_cannot_move: 'Version {version} of {name} is {state}, and cannot become {to}. {advice}',
  advice_when_stable: 'It is what callers get now.',
  advice_when_candidate: 'Promote or abort its rollout first.',
  advice_when_superseded: 'You can release it directly, or retire it.',
  advice_when_retired: 'Apply its definition again to make a new one.',
  drift_held: 'Version {version} is held. To release it, run: toolgate release {tool} {version}',
  drift_reverted:
    'Version {version} goes back to version {earlier}, and is held. To release it, run: toolgate release {tool} {version}',
  drift_rolling_out: 'Version {version} is still rolling out.',
  drift_rolled_back:
    'This is version {version}, which was rolled back. To make a new version of it, apply it with --again (again=true).',
  other_version_rolling_out:
    'this is the stable version, and version {version} of {tool} goes on rolling out. To stop it, run: toolgate rollback {tool}',
  tool_not_retired: 'The tool {name} is not retired, so there is nothing to restore.',
  headers_dropped: 'changed, so the stored secrets ({names}) were dropped. Give them again',
  tls_key_missing: 'is missing, so calls will fail. A stored one is dropped as headers are',
  poll_needs_queue: 'needs execution: queued, so that another worker can go on with it',
  headers_only_for_http: 'is only for a tool with http',
  tls_key_mismatch: 'is not the key of the first certificate in tls.cert',
  secret_file_takes_no_proxy:
    'is not for an upstream that reads secrets from files. HTTP_PROXY, HTTPS_PROXY and NO_PROXY decide for it',
  secret_file_takes_no_ca:
    'is not for an upstream that reads secrets from files. Its CA is the file ca.pem beside them',
  header_has_placeholder: 'holds {placeholder}, which only the CLI fills in',
  client_secret_missing:
    'is missing, so calls will fail. A stored one is dropped when the origin, the proxy, tls.ca or the tokenUrl changes',
  workflow_too_deep: 'has workflows nested more than {max} deep',
  step_tool_retired: 'uses the tool {name}, which would be retired',
  step_tool_missing: 'there is no tool {name}',
  workflow_cycle: 'makes a cycle: {cycle}',
  workflow_too_many_calls: 'makes up to {calls} calls with its inner workflows, and {max} is the most',
  breaks_workflow: 'This would break version {version} of the workflow {tool}: {fault}.',
  breaks_workflow_step:
    'This would break version {version} of the workflow {tool}, at steps[{step}]: {fault}.',
  workflow_too_large: 'is larger than {max}',
  step_id_twice: '{id} appears twice',
  step_reference_fault: '{from} {fault}',
  step_reference_root: 'must start with input. or steps.',
  step_reference_not_path: 'is not a dotted path',
  step_reference_no_parameter: 'names {name}, which is not among the parameters',
  step_reference_needs_id: 'must name a step, as in steps.ID',
  step_reference_later: 'names the step {name}, which does not come before this one',
  step_reference_no_step: 'names {name}, and no step has that id',
  step_reference_not_alone: 'is a reference, which takes only optional: true beside it',
  stays_disabled: '{tool} is disabled, and stays so. To enable it, say enabled: true',
  release_promotes:
    'version {version} of {tool} is rolling out, and release: now promotes it to everyone at once',
  release_ends_rollout:
    'version {version} of {tool} is rolling out, and release: now ends that rollout and rolls it back',
  newer_version_held:
    'this is the stable version, and version {version} of {tool} is still held, so imports and rollouts start from a held version. If it is not wanted, run: toolgate tools retire {tool} {version}',
} as const;

export const say = sayWith(sentences);
