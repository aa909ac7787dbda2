import { sayWith } from '#kernel';

export const sentences = {
  owner_gives_built_in:
    'Only an owner may give or take a built-in role, and this would change those of {name}.',
  owner_maps_built_in:
    'The SSO mapping {name} gives a built-in role, so only an owner may make or change it.',
  owner_issues_keys: '{holder} holds a built-in role, so only an owner may issue or revoke its keys.',
  needs_role: 'This needs one of these roles: {roles}.',
  no_such_principal: 'There is no principal {name}.',
  key_missing: 'Send a key, as in Authorization: Bearer KEY.',
  tool_misfit: '{tool} {misfit}',
  role_is_built_in: '{name} is a built-in role, and cannot be defined',
  pattern_not_anchored:
    'matches anywhere in the value. To allow only whole values, start with ^ and end with $, as in ^(a|b)$',
  matches_no_tool: '{name} matches no tool',
  group_has_no_tool: 'no tool is in the group {group}',
  matches_no_agent: '{name} matches no agent',
  key_unknown: 'The key is not known, or was revoked.',
  key_expired: 'The key has expired.',
  demo_only:
    "The demo's keys, links and sessions work only with --demo, and this server was started without it. Use a key that an owner issued.",
  claims_left_out:
    "The identity provider left this person's groups, or another claim, out of the token, as it does when there are too many. So the limits that apply to them are not known. Have the provider send only the groups that are assigned to this application, and sign in again.",
  no_such_key: 'No key has this id.',
  no_such_session: 'No session has this id.',
  sign_in_not_started:
    'This sign-in was not started in this browser, or took too long. Start again at /auth/login.',
  sign_in_failed: 'The sign-in failed: {cause}. Start again at /auth/login.',
  not_logout_token: 'This is not a logout token.',
  bad_subject_claim: 'The claim {claim} must be a text of 1 to {max} characters.',
  email_unverified: 'The provider has not verified this email address.',
  provider_away: 'The identity provider cannot be reached. Try again shortly.',
  token_unsigned: 'is unsigned, or signed with an algorithm that is not accepted',
  token_foreign_key: "is not signed with one of the provider's keys",
  token_names_no_key: 'does not say which key signed it',
  token_refused: 'The token {fault}.',
  token_expired: 'has expired',
  token_malformed: 'is malformed',
  token_not_accepted: 'is not accepted: {cause}',
  tokens_not_set_up: 'Tokens are not accepted until the operator sets TOOLGATE_OIDC_AUDIENCE.',
  not_bearer_token: 'The token is not a bearer access token.',
  last_owner_key:
    'This is the only key of any owner that still works. Issue another first: without one, only toolgate keys recover on the server makes a new one.',
  no_owner_key_left:
    'This would leave no owner with a key that works. Add the new owner and issue it a key first.',
  ask_never_reached:
    'ask grants nothing, and no allow rule of this role lets these calls of {tools} through, so they are denied and nobody is asked. Add an allow rule that covers them, unless another role does',
} as const;

export const say = sayWith(sentences);
