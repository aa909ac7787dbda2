import { sayWith } from '#kernel';

export const sentences = {
  no_version_to_diff: '{name} has no version {version}. Its versions are 1 to {last}.',
  diff_changed: 'changed',
  rollout_stays_paused: 'Paused: it will not advance until it is resumed. {summary}',
  step_needs_calls: '{summary} The step is held until it has had {minCalls} calls.',
  step_needs_time: '{summary} The step is held until {time}.',
  already_rolling_out:
    '{name} is already rolling out version {version}. Promote or abort that rollout first.',
  rollout_started: 'Started, and waiting for calls.',
  only_step_is_all: 'Its only step is 100.',
  rollout_cannot_start: 'The rollout of {tool} cannot start: {why}',
  plan_names_no_principal: 'there is no principal {principal}.',
  plan_names_no_role: 'there is no role {role}.',
  split_needs_stable: 'splitBy: call needs a stable version for the other calls. Use splitBy: user.',
  split_needs_same_parameters:
    'splitBy: call needs the same parameters in versions {stable} and {version}. Use splitBy: user.',
  steered_by: 'By {name}.',
  no_rollout_to_steer: '{name} has no rollout to {action}. Start one first.',
  rollout_can: 'You can {actions}.',
  rollout_is_over: 'You can start another, or release a version directly.',
  rollout_cannot: 'The rollout of {name} is {state}, so you cannot {action} it. {advice}',
  rollout_promoted: 'Promoted. {why}',
  promotion_undone: 'It was promoted, and later rolled back to version {version}.',
  rollout_paused: 'Paused. {why}',
  rollout_resumed: 'Resumed. {why}',
  rollout_advanced: 'Advanced to {percent}%. {why}',
  rollout_tool_retired: 'Ended: {name} retired the tool.',
  released_directly: '{name} released version {version} directly.',
  rollout_rolled_back: 'Rolled back. {why}',
  the_thresholds: 'the thresholds',
  the_stable_version: 'the stable version',
  candidate_healthy: 'On every signal the candidate is within {margin} of calls of {against}.',
  no_candidate_calls:
    'No call has reached the candidate. Wait for traffic, name principals to get it first, send X-End-User to spread the calls of a service, or advance by hand.',
  no_stable_calls:
    'No call has reached the stable version, so there is nothing to compare with. Send X-End-User, use splitBy: call, or advance by hand.',
  fails_among_few_callers:
    'The candidate fails often and the stable version does not, but among too few callers to be sure that they are not the cause. Abort, send X-End-User, or use splitBy: call.',
  may_be_outage:
    'The candidate fails often, but is not shown to be the cause: this may be an outage. The rollout holds until it passes. Check the upstream, or abort.',
  few_callers:
    'A caller counts for at most {max} calls, and there are few callers. Send X-End-User, use splitBy: call, or advance by hand.',
  wait_for_calls: 'Wait for more, or advance by hand.',
  calls_had_bad_arguments: 'had invalid or repaired arguments',
  calls_were_slow: 'took over {ms} ms',
  against_stable: '{bad} of {calls} on the stable version',
  against_threshold: 'a threshold of {threshold}',
  candidate_worse: "{bad} of the candidate's {calls} calls {what}, against {against}.",
  calls_failed: 'failed',
  too_little_traffic:
    'Too little traffic to tell, on {signals:and}, after {calls} calls of the candidate. {advice}',
  signal_failures: 'failures',
  signal_arguments: 'arguments',
  signal_latency: 'latency',
  diff_more_fields: 'gives callers more fields',
  diff_rewritten: 'is written differently',
  diff_mask_lost: 'no longer masks {path}',
  diff_now_queued: 'now answers 202 before there is a result',
  diff_now_write: 'is no longer safe to repeat',
  diff_other_output: 'builds its result differently',
  diff_fewer_fields: 'leaves out fields that callers got',
} as const;

export const say = sayWith(sentences);
