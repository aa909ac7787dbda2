import type { ReactNode } from 'react';
import type { ToolView } from '#contracts';
import { t } from '../i18n/index.js';
import { word } from '../i18n/words.js';
import type { Version } from '../ui/tool-marks.js';

const Consequences = ({ lines }: { lines: (string | false | null | undefined)[] }): ReactNode => (
  <ul className="consequences">{lines.map((line) => line && <li key={line}>{line}</li>)}</ul>
);

const endsRollout = ({ rollout }: ToolView): string | false | undefined =>
  Boolean(rollout?.actions.length) &&
  t('The rollout of v{version}, now at {percent}%, ends.', {
    version: rollout?.version ?? 0,
    percent: rollout?.percent ?? 0,
  });

/** Whether releasing it goes back to a version that was served before. */
export const isRollback = ({ stable }: ToolView, target?: Version): boolean =>
  stable !== null &&
  (target?.state === 'superseded' || (target?.state === 'rolled_back' && target.version < stable));

/** All that follows from serving a version to everyone. */
export function OfRelease({ tool, version }: { tool: ToolView; version: number }): ReactNode {
  const { stable, rollout, versions } = tool;
  const [target, served] = [version, stable].map((wanted) => versions.find((one) => one.version === wanted));
  const goesBack = isRollback(tool, target);
  const overtakes = Boolean(rollout?.actions.length) && rollout?.version !== version;
  const takenBack = versions.filter(
    ({ state }) => (overtakes && state === 'candidate') || (goesBack && state === 'stable'),
  );
  const mayTakeMore = goesBack && versions.some((one) => one.state === 'superseded' && one !== target);
  return (
    <Consequences
      lines={[
        served &&
          t('v{version} takes the place of v{stable}, which {name} made.', {
            version,
            stable: served.version,
            name: served.createdBy,
          }),
        served?.effect &&
          target?.effect &&
          served.effect !== target.effect &&
          t('Its effect changes from {before} to {after}.', {
            before: word(served.effect),
            after: word(target.effect),
          }),
        overtakes && endsRollout(tool),
        takenBack.length > 0 &&
          t('Rolled back, so that nobody can call or pin them: {versions}.', {
            versions: takenBack.map((one) => `v${one.version}`).join(t(', ')),
          }),
        mayTakeMore && t('So is any other version that was released after v{version}.', { version }),
        takenBack.length > 0 && t('Calls of them that still wait will be refused.'),
        target?.state === 'rolled_back' && t('v{version} was rolled back before.', { version }),
        !tool.enabled && t('The tool stays disabled.'),
      ]}
    />
  );
}

export const OfRetiring = ({ tool }: { tool: ToolView }): ReactNode => (
  <Consequences
    lines={[
      t('Every call of it is refused, pinned ones too.'),
      endsRollout(tool),
      t('Its records stay, and you can bring it back from the retired tools.'),
    ]}
  />
);
