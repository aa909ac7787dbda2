import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Grant } from '#contracts';
import { toolPath, withQuery } from '../api/client.js';
import { usePages } from '../api/hooks.js';
import { t } from '../i18n/index.js';
import { Rules } from '../ui/rule.js';
import { Empty } from '../ui/states.js';
import { PagedTable } from '../ui/table.js';

const placeOf = (principal: string): string =>
  principal.includes(':') ? '/access/sign-in' : withQuery('/access', { principal });

/** For a tool, who may call it. For a principal, what it may call. */
export function Grants({ tool, principal }: { tool?: string; principal?: string }): ReactNode {
  return (
    <PagedTable
      pages={usePages<Grant>(withQuery('/api/grants', { tool, principal }))}
      keyOf={(grant) => `${grant.principal} ${grant.tool}`}
      empty={<Empty title={tool ? t('Nobody may call this tool') : t('Its roles grant no tool')} />}
      columns={[
        tool
          ? {
              name: t('Principal'),
              width: 240,
              kind: 'wrap',
              cell: (grant) => <Link href={placeOf(grant.principal)}>{grant.principal}</Link>,
            }
          : {
              name: t('Tool'),
              width: 160,
              kind: 'wrap',
              cell: (grant) => (
                <Link href={toolPath(grant.tool)}>
                  <code>{grant.tool}</code>
                </Link>
              ),
            },
        {
          name: t('Rules'),
          kind: 'wrap',
          cell: ({ rules }) => <Rules rules={rules} />,
        },
      ]}
    />
  );
}
