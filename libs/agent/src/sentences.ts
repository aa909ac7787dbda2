import { sayWith } from '#kernel';

export const sentences = {
  client_gone: 'The client disconnected.',
  run_too_long: 'The run took longer than {minutes} minutes.',
  gateway_stopped_run: 'The gateway stopped before the run ended.',
  agent_not_yours: 'There is no agent named "{name}" that you may use. GET /v1/models lists yours.',
  key_ended_in_run: 'The key was revoked or expired during the run.',
  no_agent_yet:
    'No agent is configured yet. Add one under agents in the manifest (see docs/agents.md), or start the demo with OPENAI_MODEL set, and OPENAI_API_KEY or OPENAI_BASE_URL.',
  model_refused: 'The model refused the request: {cause}.',
  model_silent: 'No answer came from the model: {cause}.',
  check_model_key: "{failure} An admin should check the upstream's key.",
  input_refused: 'This agent does not take that request. Ask something else.',
  no_suggestions: 'The model did not answer with keywords and examples. Try again, or another agent.',
} as const;

export const say = sayWith(sentences);
