import { messageOf } from '#kernel';

export interface Finding {
  readonly subject: string;
  readonly level: 'ok' | 'warn' | 'fail';
  readonly message: string;
}

export type Verdict = Omit<Finding, 'subject'>;

export const fine = (message: string): Verdict => ({ level: 'ok', message });
export const warning = (message: string): Verdict => ({ level: 'warn', message });

/** A check fails by throwing. */
export async function check(subject: string, run: () => Promise<Verdict>): Promise<Finding> {
  try {
    return { subject, ...(await run()) };
  } catch (error) {
    return { subject, level: 'fail', message: messageOf(error) };
  }
}
