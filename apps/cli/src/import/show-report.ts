import type { ImportReport } from '#contracts';
import { sumUp } from '#kernel';
import { describeProblem, remark, say } from '../client/print.js';

export function showReport(
  { tools, skipped, leftOut, vanished, warnings, changes }: ImportReport,
  { dryRun, url }: { dryRun?: boolean; url: string },
): void {
  for (const { name, source, state, held, lostEdits = [] } of tools) {
    if (state !== 'unchanged')
      say(
        state === 'new'
          ? `+ ${name}  ${source}${held ? ': held until you release it' : ''}`
          : `~ ${name}  ${source}: changed; see toolgate diff ${name}`,
      );
    for (const { path, message } of lostEdits)
      say(`! ${name} cannot be released: your edit of ${path} (${message}) could not be carried over`);
  }
  for (const { name, action, version } of changes)
    if (action === 'version_retired')
      say(`- ${name}: the held version ${version} is out of date, and was retired`);
  for (const { source, reason } of skipped) say(`! ${source}: skipped, since ${reason}`);
  for (const name of vanished) say(`? ${name}: its source is gone`);
  // After the tools, which can fill many screens.
  const summary = sumUp(warnings);
  for (const { more, ...warning } of summary)
    remark(`warning: ${describeProblem(warning)}${more > 0 ? ` (and ${more} more like it)` : ''}`);
  if (summary.length < warnings.length) remark('--json lists every warning.');
  const count = (state: string): number => tools.filter((tool) => tool.state === state).length;
  say(
    `${count('new')} new, ${count('changed')} changed and held, ${count('unchanged')} unchanged, ${skipped.length} skipped.`,
  );
  const registered = changes.find(({ kind }) => kind === 'upstream');
  if (registered) say(`The upstream ${registered.name} is new, at ${url}.`);
  if (leftOut.length > 0)
    say(`${leftOut.length} left out, as later imports will do too. --all takes everything.`);
  if (dryRun) say('This was a dry run: nothing was changed.');
  else if (count('new') > 0)
    say(
      'A new tool, once released, is open to the roles whose rules match its name or its group, and to no others.',
    );
}
