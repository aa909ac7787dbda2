import { useQuery } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { WriteFault } from '#contracts';
import { readSignIn } from './api/client.js';
import { t, type Phrase } from './i18n/index.js';

const causes: Readonly<Record<WriteFault, Phrase>> = {
  disk_full: 'Postgres’s disk is full. Free some space there.',
  disk_error: 'Postgres’s disk reports errors. See Postgres’s log.',
  read_only: 'Postgres is read-only. Use the primary, and allow writes there.',
  no_privilege: 'Postgres denies Toolgate’s user a privilege. Grant it again.',
};

/** It needs no session, since opening one is a write too. */
export const useWriteFault = (): WriteFault | undefined =>
  useQuery({
    queryKey: ['sign-in'],
    queryFn: readSignIn,
    refetchInterval: 10_000,
    refetchOnWindowFocus: true,
  }).data?.writeFault;

export function WriteFaultBanner(): ReactNode {
  const fault = useWriteFault();
  if (!fault) return null;
  return (
    <div role="alert" className="notice bad write-fault">
      <strong>{t(causes[fault])}</strong>
      <p>
        {t(
          'Calls, changes and sign-ins that cannot be recorded are refused. Toolgate recovers by itself once this is mended.',
        )}
      </p>
    </div>
  );
}
