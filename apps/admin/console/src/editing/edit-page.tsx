import { useQuery } from '@tanstack/react-query';
import { useState, type ReactNode } from 'react';
import { useLocation, useParams } from 'wouter';
import type { JsonObject } from '#kernel';
import { codeIn, send } from '../api/client.js';
import { t } from '../i18n/index.js';
import { Page } from '../ui/page.js';
import { Loaded } from '../ui/states.js';
import { Editor } from './editor.js';
import { sections, type Opened, type Section } from './sections.js';
import { onTopOf, unsavedAt, type Start } from './unsaved.js';

export default function EditPage(): ReactNode {
  const { section: key = '', name } = useParams();
  const section = Object.hasOwn(sections, key) ? sections[key] : undefined;
  if (!section) return <Page title={t('There is no such page')} />;
  return (
    <Page title={name ? t('Edit {name}', { name }) : t(section.newTitle)}>
      <Opening key={`${key} ${name}`} {...{ section, name }} sectionKey={key} />
    </Page>
  );
}

function Opening({
  section,
  sectionKey,
  name,
}: {
  section: Section;
  sectionKey: string;
  name?: string;
}): ReactNode {
  const unsaved = unsavedAt(useLocation()[0], section);
  const [again, setAgain] = useState<{
    count: number;
    served?: boolean;
    opened?: Opened;
    typed?: JsonObject;
  }>({ count: 0 });
  const start = useQuery({
    queryKey: ['edit', sectionKey, name, again.count],
    async queryFn(): Promise<Start> {
      const { served = false, opened, typed } = again;
      if (unsaved.value && !opened) return unsaved.value;
      if (!name) return { entry: section.blank, revision: 0 };
      const { revision = 0 } = opened ? await send<Opened>({ path: '/api/status' }) : {};
      const current = await section
        .open(name, served)
        .catch((error: Error) =>
          opened && codeIn(error) === 'not_found'
            ? { ...opened, revision, retired: true }
            : Promise.reject(error),
        );
      return opened && typed ? onTopOf(current, opened, typed) : current;
    },
    staleTime: 'static',
    gcTime: 0,
  });
  return (
    <Loaded query={start}>
      {(found) => (
        <Editor
          key={again.count}
          {...{ section, sectionKey, name, unsaved }}
          start={found}
          reopen={(typed, served = again.served) =>
            setAgain({ count: again.count + 1, served, opened: found, typed })
          }
        />
      )}
    </Loaded>
  );
}
