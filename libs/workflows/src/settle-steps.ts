import { fewPaths } from '#arguments';
import { cutToFit, invocationOf, keyFreed, secretPlaces, type SettleSteps } from '#calls';
import { isOpen, type StepReport } from '#contracts';
import { limits } from '#kernel';
import { loadStepCalls, reportOf, type StepCall } from './step-calls.js';

/** For a workflow that ends early: by a step, its deadline, a cancellation or a refusal to go on. */
export const settleSteps: SettleSteps = async (journal, parent, known = []) => {
  const calls = parent.claimCount > 0 ? await loadStepCalls(journal, parent.id) : new Map<string, StepCall>();
  const reports = new Map(known.map((report) => [report.id, report]));
  for (const [id, made] of calls) {
    if (made.state && isOpen(made.state.status)) {
      const { call } = await journal.move(made.state, { kind: 'cancel', detail: { parentId: parent.id } });
      calls.set(id, { ...made, state: call, invocation: invocationOf(journal.platform.keyring, call) });
    }
    // Of a refusal, the process that met it has the full message.
    if (made.state ?? !reports.has(id)) reports.set(id, reportOf(id, calls.get(id) ?? made));
  }
  const room = Math.floor(limits.resultBytesDefault / Math.max(1, reports.size));
  return {
    reports: [...reports.values()].map((report): StepReport => {
      const result = report.result === undefined ? undefined : cutToFit(report.result, room);
      return { ...report, result, truncated: result === report.result ? report.truncated : true };
    }),
    invitesRetry: [...calls.values()].some(({ invocation }) => invocation[keyFreed]),
    secrets: fewPaths([...calls.values()].flatMap(({ invocation }) => invocation[secretPlaces] ?? [])),
  };
};
