import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import { useLocationProperty } from 'wouter/use-browser-location';
import type { Preview, Rule } from '#contracts';
import { isObject, readJson } from '#kernel';
import { send } from '../api/client.js';
import { t } from '../i18n/index.js';
import { JsonView } from '../ui/code.js';
import { Page, Section } from '../ui/page.js';
import { Rules } from '../ui/rule.js';
import { Empty, Loaded } from '../ui/states.js';
import { PreviewReport } from './preview-report.js';

/** For the link that an admin sends an auditor. The change is after the #, which no server or log is sent. */
export default function PreviewPage(): ReactNode {
  const hash = useLocationProperty(() => location.hash);
  const read = readJson(new URLSearchParams(`change=${hash.slice(1)}`).get('change') ?? '');
  const manifest = read.ok && isObject(read.value) ? read.value : undefined;
  const preview = useQuery({
    queryKey: ['preview', hash],
    queryFn: () => send<Preview>({ path: '/api/preview', body: manifest }),
    enabled: manifest !== undefined,
    staleTime: 'static',
    gcTime: 0,
  });
  return (
    <Page
      title={t('Preview of a change')}
      beside={<span className="muted">{t('Nothing has changed yet')}</span>}
    >
      {manifest ? (
        <div className="stack narrow">
          <Loaded query={preview}>
            {(found) => (
              <>
                {/* The server has found it valid by now. */}
                {(manifest as { roles?: { name: string; rules?: Rule[] }[] }).roles?.map(
                  ({ name, rules = [] }) => (
                    <Section key={name} title={name}>
                      <div>
                        <Rules rules={rules} />
                      </div>
                    </Section>
                  ),
                )}
                <PreviewReport key={hash} preview={found} manifest={manifest} />
              </>
            )}
          </Loaded>
          <Section title={t('The change')}>
            <JsonView value={manifest} />
          </Section>
        </div>
      ) : (
        <Empty title={t('This link is cut short. Ask for it again.')} />
      )}
    </Page>
  );
}
