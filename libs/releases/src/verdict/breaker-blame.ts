import type { Arm } from '#contracts';

const otherArm = { stable: 'candidate', candidate: 'stable' } as const;

/**
 * Tells whether an open breaker's refusals say anything of its version. A short outage of both trips only the busier
 * arm's breaker, which then refuses for seconds after the upstream is back.
 */
export class BreakerBlame {
  private readonly arms = { stable: newArm(), candidate: newArm() };

  /** A call that reached, or tried to reach, the upstream. */
  attempted(arm: Arm, failed: boolean): void {
    const [own, other] = [this.arms[arm], this.arms[otherArm[arm]]];
    other.othersLead += failed ? -1 : 1;
    if (own.failuresInRow === 0) own.othersLead = 0;
    own.failuresInRow = failed ? own.failuresInRow + 1 : 0;
    if (own.failuresInRow >= 5) own.failedAlone = own.othersLead > 0;
  }

  isDown(arm: Arm): boolean {
    return this.arms[arm].failuresInRow >= 3;
  }

  /** While both are down, both arms' refusals count, which keeps their rates alike. */
  counts(arm: Arm): boolean {
    return this.arms[arm].failedAlone || this.isDown(otherArm[arm]);
  }
}

/** `othersLead`: the other arm's successes less its failures, since this one's failures began. */
function newArm(): { failuresInRow: number; othersLead: number; failedAlone: boolean } {
  return { failuresInRow: 0, othersLead: 0, failedAlone: true };
}
