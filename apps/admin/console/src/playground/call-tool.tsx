import type { ReactNode } from 'react';
import type { OfferedTool, ToolView } from '#contracts';
import { toolPath } from '../api/client.js';
import { useAll, useGet } from '../api/hooks.js';
import { may } from '../api/permissions.js';
import { t } from '../i18n/index.js';
import { Button } from '../ui/button.js';
import { Input, Labelled, Select } from '../ui/form.js';
import { useUrlQuery } from '../ui/page.js';
import { Loaded } from '../ui/states.js';
import { Caller } from './caller.js';
import { NotGranted } from './not-granted.js';

export function CallTool(): ReactNode {
  const [query, setQuery] = useUrlQuery();
  const [name, trial] = [query.get('tool') ?? '', query.get('trial') ?? ''];
  const mine = useAll<OfferedTool>('/api/playground/tools');
  const offered = mine.data?.find((tool) => tool.name === name);
  const view = useGet<ToolView>(may('change') && (offered ?? trial) ? `/api${toolPath(name)}` : false).data;
  const held =
    view?.versions.filter(
      ({ state, lostEdits }) => ['held', 'candidate', 'rolled_back'].includes(state) && !lostEdits,
    ) ?? [];
  const tried = held.find(({ version }) => String(version) === trial);
  const chosen = trial ? tried : offered;
  return (
    <Loaded query={mine}>
      {(tools) => (
        <>
          <div className="fields narrow">
            <Input
              label={t('Tool')}
              value={name}
              suggestions={tools.map((tool) => tool.name).filter((known) => offered ?? known.includes(name))}
              onChange={(tool) => setQuery({ tool, trial: undefined }, true)}
            />
            {held.length > 0 && (
              <Labelled label={t('Version')}>
                {(control) => (
                  <Select
                    {...control}
                    value={trial}
                    onChange={(version) => setQuery({ trial: version }, true)}
                    choices={[
                      ['', t('The one that I am served')],
                      ...held.map(
                        ({ version }) => [String(version), t('v{version}, as a trial', { version })] as const,
                      ),
                    ]}
                  />
                )}
              </Labelled>
            )}
          </div>
          {trial && view && !tried && (
            <p className="notice warn">
              {t('v{version} is not waiting for a release, so it cannot be tried.', { version: trial })}
            </p>
          )}
          {chosen ? (
            <Caller
              key={`${name} ${trial} ${chosen.version}`}
              name={name}
              trial={tried?.version}
              {...{ description: chosen.description, parameters: chosen.parameters, version: chosen.version }}
            />
          ) : tools.some((tool) => tool.name.includes(name)) ? (
            <div className="row">
              {tools
                .filter((tool) => tool.name.includes(name))
                .slice(0, 40)
                .map((tool) => (
                  <Button key={tool.name} onClick={() => setQuery({ tool: tool.name, trial: undefined })}>
                    <code>{tool.name}</code>
                  </Button>
                ))}
            </div>
          ) : (
            <NotGranted
              of="tools"
              title={name ? t('You may use no tool of this name') : t('Your roles grant no tool')}
            />
          )}
        </>
      )}
    </Loaded>
  );
}
