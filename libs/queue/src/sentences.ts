import { sayWith } from '#kernel';

export const sentences = {
  not_waiting: 'The call does not wait for approval. Its status is {status}.',
  decided_too_late: 'The time to decide on this call has run out.',
  own_call:
    'Nobody decides a call that they made, or that was made for them. This one was made by or for "{name}", which is one of your names.',
  may_be_one_person:
    'Nothing shows that you are not the person who made this call, since the identity provider may give one person different subjects. Have someone approve it with an API key. Or have the operator set TOOLGATE_OIDC_SUBJECT_CLAIM to a claim that people cannot edit, and that is the same in all their tokens.',
  may_be_end_user:
    'This call was made for an email address, and your token has no email or login to show that it is not yours. Sign in with the scopes profile and email, or have someone approve it with an API key.',
} as const;

export const say = sayWith(sentences);
