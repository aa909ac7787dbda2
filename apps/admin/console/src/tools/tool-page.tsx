import { useState, type ReactNode } from 'react';
import { useLocation, useParams } from 'wouter';
import type { ToolView } from '#contracts';
import type { Problem } from '#kernel';
import { Grants } from '../access/grants.js';
import { asSeen, signIn, toolPath, withQuery } from '../api/client.js';
import { refreshMs, useGet } from '../api/hooks.js';
import { Warnings } from '../editing/reports.js';
import { duration } from '../i18n/format.js';
import { t } from '../i18n/index.js';
import { word } from '../i18n/words.js';
import { Button } from '../ui/button.js';
import { Code, JsonView } from '../ui/code.js';
import { Action } from '../ui/action.js';
import { Badge, Facts, Page, Section } from '../ui/page.js';
import { Loaded } from '../ui/states.js';
import { OfRetiring } from './consequences.js';
import { servedOf, ToolMarks, workingOf } from '../ui/tool-marks.js';
import { Rollout } from './rollout.js';
import { snippetsFor } from '../editing/snippets.js';
import { Statistics } from './statistics.js';
import { Versions } from './versions.js';

const contents = {
  versions: Versions,
  rollout: Rollout,
  statistics: Statistics,
  access: ({ tool }: { tool: ToolView }) => <Grants tool={tool.name} />,
};

export default function ToolPage(): ReactNode {
  const { name = '', tab = '' } = useParams();
  const [, navigate] = useLocation();
  const path = toolPath(name);
  const query = useGet<ToolView>(`/api${path}`, tab === 'rollout' ? 2000 : refreshMs);
  const tool = query.data;
  const Content = Object.hasOwn(contents, tab) ? contents[tab as keyof typeof contents] : Definition;
  return (
    <Page
      title={name}
      beside={tool && <ToolMarks tool={tool} />}
      tabs={[
        [path, t('Definition')],
        [`${path}/versions`, t('Versions')],
        [`${path}/rollout`, t('Rollout')],
        [`${path}/statistics`, t('Statistics')],
        [`${path}/access`, t('Who can call it')],
      ]}
      actions={
        tool?.retired ? (
          <Action
            needs="change"
            kind="primary"
            name={t('Bring it back')}
            question={t('Bring {name} back?', { name })}
            request={{ path: asSeen(`/api${path}/restore`, tool), body: {} }}
            onDone={() => navigate(`${path}/versions`)}
          >
            <p>{t('What it last served becomes a new version, which serves nobody until you release it.')}</p>
          </Action>
        ) : (
          tool && (
            <>
              <Button href={withQuery('/playground/call', { tool: name })}>{t('Try it')}</Button>
              {tool.enabled ? (
                <Action
                  needs="change"
                  name={t('Disable')}
                  question={t('Disable {name}?', { name })}
                  request={{ path: `/api${path}/disable`, body: {} }}
                >
                  <p>{t('Every call of it is refused until you enable it again.')}</p>
                </Action>
              ) : (
                <Action
                  needs="change"
                  name={t('Enable')}
                  request={{ path: asSeen(`/api${path}/enable`, tool), body: {} }}
                />
              )}
              <Action
                needs="change"
                kind="danger"
                name={t('Retire')}
                question={t('Retire {name}?', { name })}
                request={{ method: 'DELETE', path: asSeen(`/api${path}`, tool) }}
              >
                <OfRetiring tool={tool} />
              </Action>
              <Button needs="change" kind="primary" href={`/edit${path}`}>
                {t('Edit')}
              </Button>
            </>
          )
        )
      }
    >
      <Loaded query={query}>
        {(found) => <Content key={tab ? name : `${name} ${found.versions.length}`} tool={found} />}
      </Loaded>
    </Page>
  );
}

function Definition({ tool }: { tool: ToolView }): ReactNode {
  const warnings = useGet<{ items: Problem[] }>(workingOf(tool) && `/api${toolPath(tool.name)}/warnings`);
  const [language, setLanguage] = useState('curl');
  const [version, working] = [servedOf(tool), workingOf(tool)];
  if (!version) return null;
  const { description, parameters, http, mcp, builtin, workflow, effect, execution, timeoutMs } = version;
  const snippets = snippetsFor(signIn.value?.gatewayUrl ?? '', tool.name, parameters);
  const runs = http
    ? `${http.upstream} ${http.method} ${http.path}`
    : mcp
      ? `${mcp.upstream} ${mcp.tool}`
      : builtin;
  return (
    <div className="columns">
      <div className="stack">
        <Section
          title={t('Description')}
          actions={
            <span className="marks">
              v{version.version} <Badge state={version.state} />
            </span>
          }
        >
          <Code prose text={description} />
        </Section>
        <Facts
          facts={[
            [t('Runs'), runs && <code>{runs}</code>],
            [
              t('Effect'),
              effect &&
                [
                  word(effect),
                  version.importedEffect && t("follows the server's hints while they are trusted"),
                ]
                  .filter(Boolean)
                  .join(' · '),
            ],
            [
              t('Execution'),
              `${execution === 'queued' ? t('In the queue') : word(execution)} · ${duration(timeoutMs)}`,
            ],
            [t('Group'), tool.group],
            [t('Keywords'), tool.keywords.join(', ')],
            [t('Example requests'), tool.examples.join(' / ')],
          ]}
        />
        {working && (
          <Section title={t('Warnings on v{version}', { version: working.version })}>
            <Loaded query={warnings}>{({ items }) => <Warnings problems={items} />}</Loaded>
          </Section>
        )}
        <Section
          title={t('Call it')}
          actions={Object.keys(snippets).map((name) => (
            <Button key={name} pressed={name === language} onClick={() => setLanguage(name)}>
              {name}
            </Button>
          ))}
        >
          <Code text={snippets[language] ?? ''} />
        </Section>
      </div>
      <div className="stack">
        <Section title={t('Parameters (JSON Schema)')}>
          <JsonView value={parameters} />
        </Section>
        {workflow && (
          <Section title={t('Steps and output')}>
            <JsonView value={workflow} />
          </Section>
        )}
      </div>
    </div>
  );
}
