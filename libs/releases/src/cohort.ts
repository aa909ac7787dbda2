import { createHash } from 'node:crypto';
import type { Arm, RolloutPlan } from '#contracts';

/** A rollout that is running or paused, as much of it as choosing a version takes. */
export interface LiveRollout {
  readonly id: string;
  readonly version: number;
  readonly percent: number;
  readonly plan: RolloutPlan;
}

export interface Member {
  readonly name: string;
  readonly roles: readonly string[];
}

export const isNamed = ({ principals, roles }: RolloutPlan, member: Member): boolean =>
  principals.includes(member.name) || member.roles.some((role) => roles.includes(role));

export const cohortKey = (principal: string, endUser: string | null | undefined): string =>
  endUser ? `user ${endUser}` : `principal ${principal}`;

/**
 * A pure function, so every replica agrees. Each caller has a fixed place from 0 to 100, so raising the percentage
 * only adds callers; the rollout's id is in it, so the same people are not always first.
 */
export function armOf(
  { id, percent, plan }: LiveRollout,
  member: Member,
  endUser?: string,
  invocationId?: string,
): Arm {
  if (isNamed(plan, member)) return 'candidate';
  const key = plan.splitBy === 'call' ? invocationId : cohortKey(member.name, endUser);
  if (key === undefined) return 'stable';
  const place = (100 * createHash('sha256').update(`${id} ${key}`).digest().readUInt32BE()) / 2 ** 32;
  return place < percent ? 'candidate' : 'stable';
}
