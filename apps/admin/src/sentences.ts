import { sayWith } from '#kernel';

export const sentences = {
  no_rollout: 'There is no rollout of {name}.',
  handshake_made: '{name} answered the handshake.',
  handshake_failed: 'The handshake with {name} failed: {cause}.',
  another_rollout: 'The latest rollout of {name} is now of version {version}. Nothing was changed.',
  no_tool_for_call: 'No call that you may see has this id and a version of a tool.',
  no_such_turn: 'You have no run with this value of once.',
  link_used: 'This link has been used, or has expired. Sign in with a key.',
  no_company_sign_in: 'Company sign-in is not set up: TOOLGATE_OIDC_CLIENT_ID is not set.',
} as const;

export const say = sayWith(sentences);
