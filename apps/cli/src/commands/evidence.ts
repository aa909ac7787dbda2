import { tamperReasons, type Erasure, type Verification } from '#contracts';
import { inLocalZone } from '../client/local-time.js';
import { print, say } from '../client/print.js';
import { ask, type RemoteOptions } from '../client/request.js';
import { exitCodes } from '../exit.js';

export interface VerifyOptions extends RemoteOptions {
  readonly from?: string;
  readonly to?: string;
  readonly seal?: readonly string[];
}

export async function verify(id: string | undefined, options: VerifyOptions): Promise<void> {
  const seals = options.seal?.map((text) => ({ number: parseInt(text, 10), hash: text.split(':')[1] }));
  const body = { id, from: inLocalZone(options.from), to: inLocalZone(options.to), seals };
  const answer = await ask<Verification>('admin', options, {
    method: 'POST',
    path: '/api/audit/verify',
    body,
  });
  if (answer.ok === false) process.exitCode = exitCodes.failed;
  print(answer, options, ({ ok, sealed, unsealed, problems, lastSeal, keptFrom }) => {
    for (const { reason, table, id: row, seal } of problems)
      say(`${reason}  ${table} ${row ?? seal}  ${tamperReasons[reason]}`);
    say(
      `${ok ? 'Intact' : `NOT INTACT, with ${problems.length} found`}. Records: ${sealed} sealed, ${unsealed} waiting for a seal.`,
    );
    if (keptFrom) say(`Retention dropped the calls before ${keptFrom}.`);
    if (lastSeal)
      say(
        `Keep this elsewhere, and add it next time to detect a removed tail:\n  --seal ${lastSeal.number}:${lastSeal.hash}`,
      );
  });
}

export async function erase(endUser: string, options: RemoteOptions): Promise<void> {
  const answer = await ask<Erasure>('admin', options, {
    method: 'POST',
    path: '/api/audit/erase',
    body: { endUser },
  });
  print(answer, options, ({ invocations, runs, stillOpen }) => {
    say(`Erased the payloads of ${invocations} calls and ${runs} runs.`);
    if (stillOpen > 0) say(`${stillOpen} had not ended, and were left. Run this again once they have.`);
  });
}
