import { sayWith } from '#kernel';

export const sentences = {
  key_ended: 'The key was revoked, or has expired.',
  session_ended: 'The session has ended. Sign in again.',
  csrf_token_missing: "Send the session's csrfToken, from GET /api/session, as X-CSRF-Token.",
  session_from_elsewhere: "A session works only from the console's own pages.",
  url_malformed: 'The URL is malformed.',
  database_away: 'Toolgate cannot reach its database. Try again shortly.',
  no_route: 'There is no route {method} {path} on this port. See /docs.',
  body_too_large: 'The body is larger than {size}.',
  internal_error: 'Toolgate failed. Its log has the cause.',
  the_body: 'The body',
  body_not_json: 'The body is not valid JSON: {fault}.',
} as const;

export const say = sayWith(sentences);
