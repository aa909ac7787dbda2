import { sayWith } from '#kernel';

export const sentences = {
  no_tool_to_grant: 'There is no tool {name}.',
} as const;

export const say = sayWith(sentences);
