import { sayWith } from '#kernel';

export const sentences = {
  last_owner_key:
    'This is the only key of any owner that still works. Issue another first: without one, only toolgate keys recover on the server makes a new one.',
  ask_never_reached:
    'ask grants nothing, and no allow rule of this role lets these calls of {tools} through, so they are denied and nobody is asked. Add an allow rule that covers them, unless another role does',
} as const;

export const say = sayWith(sentences);
