import type { ReactNode } from 'react';
import type { ToolView } from '#contracts';
import { word } from '../i18n/words.js';
import { Badge } from './page.js';

export type Version = ToolView['versions'][number];

/** What edits start from: never a version that was rolled back. */
export const workingOf = ({ versions }: ToolView): Version | undefined =>
  versions.findLast(({ state }) => state === 'held' || state === 'candidate' || state === 'stable');

/** Where nothing is served to everyone, the one that is nearest to that. */
export const servedOf = (tool: ToolView): Version | undefined =>
  tool.versions.find(({ state }) => state === 'stable') ??
  workingOf(tool) ??
  tool.versions.find(({ version }) => version === tool.restores) ??
  tool.versions.at(-1);

/** The version that is served, and whatever is unusual about the tool. */
export function ToolMarks({ tool }: { tool: ToolView }): ReactNode {
  const { stable, rollout, enabled, vanished, retired } = tool;
  const held = tool.versions.findLast(({ state, version }) => state === 'held' && version > (stable ?? 0));
  const marks = [
    retired && 'retired',
    !enabled && 'disabled',
    vanished && 'vanished',
    stable === null && !retired && !rollout?.actions.length && 'not_served',
  ];
  return (
    <span className="marks">
      {stable && <span>v{stable}</span>}
      {rollout?.actions.length ? (
        <span className="badge busy">
          v{rollout.version} · {rollout.percent}%
        </span>
      ) : null}
      {held && (
        <span className="badge warn">
          v{held.version} · {word('held')}
        </span>
      )}
      {marks.map((mark) => mark && <Badge key={mark} state={mark} />)}
    </span>
  );
}
