import type pg from 'pg';
import type { Tampering, TamperReason } from '#contracts';
import { limits } from '#kernel';
import type { Keyring } from '#platform';
import { callSources, type Source } from './sources.js';

/** One verification in progress. */
export class Inspection {
  readonly problems: Tampering[] = [];
  /** The numbers of the seals whose lists were found sound and checked, as runs from high to low. */
  readonly checked: [low: number, high: number][] = [];
  /** The least id that retention keeps. */
  keptId = '00000000-0000-0000-0000-000000000000';
  sealedCalls = 0;
  private readonly seen = new Map<TamperReason, Set<string>>();

  constructor(
    readonly db: pg.ClientBase,
    readonly keyring: Keyring,
    /** The ids to check, both ends included. */
    readonly scope: readonly [low: string, high: string],
    readonly signal: AbortSignal,
  ) {}

  /** The scope, less what retention may have dropped. */
  get kept(): [low: string, high: string] {
    return [this.keptId > this.scope[0] ? this.keptId : this.scope[0], this.scope[1]];
  }

  covers(id: string): boolean {
    return id >= this.scope[0] && id <= this.scope[1];
  }

  mayBeDropped(source: Source, id: string): boolean {
    return source !== 'change_events' && id < this.keptId;
  }

  markChecked(number: number): void {
    const run = this.checked.at(-1);
    if (run?.[0] === number + 1) run[0] = number;
    else this.checked.push([number, number]);
  }

  reportRow(reason: TamperReason, table: Source, id: string, seal?: number): void {
    this.report({ invocationId: callSources.includes(table) ? id : null, reason, table, id, seal });
  }

  reportSeal(reason: 'seal_changed' | 'seal_removed', seal: number): void {
    this.report({ invocationId: null, reason, table: 'seals', seal });
  }

  /** Bounded for each reason, so that a flood of one cannot bury another. */
  private report(problem: Tampering): void {
    const seen = this.seen.get(problem.reason) ?? new Set();
    const key = `${problem.table} ${problem.id ?? problem.seal}`;
    if (seen.has(key) || seen.size >= limits.verifyProblemsMax) return;
    this.seen.set(problem.reason, seen.add(key));
    this.problems.push(problem);
  }
}
