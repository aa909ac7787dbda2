import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { ToolView } from '#contracts';
import { shorten } from '#kernel';
import { toolPath, withQuery } from '../api/client.js';
import { usePages } from '../api/hooks.js';
import { t } from '../i18n/index.js';
import { word } from '../i18n/words.js';
import { Button } from '../ui/button.js';
import { Select } from '../ui/form.js';
import { Page, useUrlQuery } from '../ui/page.js';
import { SearchBox } from '../ui/search-box.js';
import { Empty } from '../ui/states.js';
import { PagedTable } from '../ui/table.js';
import { servedOf, ToolMarks } from '../ui/tool-marks.js';

export default function ToolsPage(): ReactNode {
  const [query, setQuery] = useUrlQuery();
  const [q, state] = [query.get('q') ?? '', query.get('state') ?? ''];
  const pages = usePages<ToolView>(withQuery('/api/tools', { q, state }), { keep: true, refreshes: true });
  return (
    <Page
      title={t('Tools')}
      actions={
        <>
          <Button needs="change" href="/import">
            {t('Import')}
          </Button>
          <Button needs="change" kind="primary" href="/edit/tools">
            {t('New tool')}
          </Button>
        </>
      }
    >
      <div className="row">
        <SearchBox label={t('Search tools')} placeholder={t('Name, group, keyword or description')} />
        <Select
          label={t('State')}
          value={state}
          onChange={(chosen) => setQuery({ state: chosen })}
          choices={[
            ['', t('All tools')],
            ['held', t('With a held version')],
            ['candidate', t('Rolling out')],
            ['disabled', word('disabled')],
            ['retired', word('retired')],
          ]}
        />
      </div>
      <PagedTable
        pages={pages}
        keyOf={({ name }) => name}
        empty={
          q || state ? (
            <Empty title={t('No tool matches')} />
          ) : (
            <Empty title={t('No tools yet')}>
              {t('Import an OpenAPI document or an MCP server, or write one.')}
            </Empty>
          )
        }
        columns={[
          {
            name: t('Name'),
            width: 250,
            cell: ({ name }) => (
              <Link href={toolPath(name)}>
                <code>{name}</code>
              </Link>
            ),
          },
          { name: t('Group'), width: 110, cell: ({ group }) => group },
          {
            name: t('Description'),
            cell: (tool) => <span className="muted">{shorten(servedOf(tool)?.description ?? '', 300)}</span>,
          },
          {
            name: t('Effect'),
            width: 96,
            cell: (tool) => (servedOf(tool)?.workflow ? t('Workflow') : word(servedOf(tool)?.effect ?? '')),
          },
          { name: t('Version'), width: 230, cell: (tool) => <ToolMarks tool={tool} /> },
        ]}
      />
    </Page>
  );
}
