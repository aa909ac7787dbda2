import type { ReactNode } from 'react';
import { Link } from 'wouter';
import type { Invocation, Steps } from '#contracts';
import { withQuery } from '../api/client.js';
import { useGet } from '../api/hooks.js';
import { may } from '../api/permissions.js';
import { t } from '../i18n/index.js';
import { Badge } from '../ui/page.js';

export type Step = NonNullable<Invocation['steps']>[number];

/** The steps that a workflow has begun. This reads no payload, so an admin and an approver see them too. */
export function useSteps(id: string | null, isOpen: boolean): { workflow?: string; steps: Step[] } {
  const { workflow, items = [] } =
    useGet<Steps>(id !== null && `/api/invocations/${id}/steps`, () => isOpen && 3000).data ?? {};
  return {
    workflow,
    steps: items.map(({ id: invocationId, step, tool, status }) => ({
      id: step ?? '',
      tool,
      status,
      invocationId,
    })),
  };
}

export const StepList = ({ parentId, steps }: { parentId: string; steps: readonly Step[] }): ReactNode => (
  <ul className="list">
    {steps.map(({ id, tool, status, invocationId, tookEffect }) => (
      <li key={invocationId ?? id} className="row spread">
        <span>
          {invocationId && may('calls') ? (
            <Link href={withQuery('/calls', { parentId, call: invocationId })}>{id}</Link>
          ) : (
            id
          )}{' '}
          <code className="muted">{tool}</code>
        </span>
        <span>
          {tookEffect && <span className="muted">{t('It took effect, or may have.')} </span>}
          <Badge state={status} />
        </span>
      </li>
    ))}
  </ul>
);
