import type { ReactNode } from 'react';
import type { ToolView } from '#contracts';
import { Badge } from '../ui/page.js';

export type Version = ToolView['versions'][number];

export const newestOf = ({ versions }: ToolView): Version | undefined =>
  versions.findLast(({ state }) => state !== 'retired') ?? versions.at(-1);

export const servedOf = (tool: ToolView): Version | undefined =>
  tool.versions.find(({ version }) => version === tool.stable) ?? newestOf(tool);

/** The version that is served, and whatever is unusual about the tool. */
export function ToolMarks({ tool }: { tool: ToolView }): ReactNode {
  const { stable, rollout, enabled, vanished, retired } = tool;
  const marks = [
    retired && 'retired',
    !enabled && 'disabled',
    vanished && 'vanished',
    newestOf(tool)?.state === 'held' && 'held',
  ];
  return (
    <span className="marks">
      {stable && <span>v{stable}</span>}
      {rollout?.actions.length ? (
        <span className="badge busy">
          v{rollout.version} · {rollout.percent}%
        </span>
      ) : null}
      {marks.map((mark) => mark && <Badge key={mark} state={mark} />)}
    </span>
  );
}
