import { limits, type Failure, type Result, err } from '#kernel';
import { busy } from './execution/executor.js';

/** Lets each principal use only a few shared connections at once, so that its flood delays nobody else. */
export class Lanes {
  private readonly lanes = new Map<string, { running: number; line: Set<() => void> }>();

  constructor(private readonly width: number) {}

  async run<T>(principal: string, work: () => Promise<Result<T>>): Promise<Result<T, Failure>> {
    const lane = this.lanes.get(principal) ?? { running: 0, line: new Set() };
    this.lanes.set(principal, lane);
    const arrivedAt = performance.now();
    if (lane.running < this.width) lane.running++;
    else await new Promise<void>((resolve) => lane.line.add(resolve));
    try {
      if (performance.now() - arrivedAt > limits.laneWaitMsMax)
        return err(busy('You have more calls arriving than can be accepted'));
      return await work();
    } finally {
      const [next] = lane.line;
      if (next && lane.line.delete(next)) next();
      else if (--lane.running === 0) this.lanes.delete(principal);
    }
  }
}
