import type { ReactNode } from 'react';
import { objectIn, textIn } from '#kernel';
import { t } from '../i18n/index.js';
import { named } from '../ui/form.js';
import { useField } from '../ui/draft.js';
import {
  CheckField,
  Fieldset,
  Folded,
  JsonField,
  ListField,
  NumberField,
  SelectField,
  TextField,
} from '../ui/fields.js';
import { NetworkFields, SecretRows } from './secret-fields.js';

export function UpstreamFields(): ReactNode {
  const entry = objectIn(useField([]).value);
  // One that is set stays in sight under any kind, so that it can be cleared.
  const shows = (field: string, ...kinds: string[]): boolean =>
    kinds.includes(textIn(entry.kind)) || entry[field] !== undefined;
  return (
    <>
      <SelectField
        at="kind"
        label={t('Kind')}
        choices={[
          ['http', 'HTTP'],
          ['mcp', 'MCP'],
          ['model', t('Model')],
        ]}
      />
      <TextField at="url" wide label="URL" placeholder="http://127.0.0.1:9000/v1" />
      <SecretRows at="headers" />
      <SecretRows at="query" />
      <NetworkFields />
      {shows('oauth', 'http', 'mcp') && (
        <Fieldset title={t('OAuth client credentials (optional)')}>
          <TextField at="oauth.tokenUrl" label={t('Token URL')} />
          <TextField at="oauth.scope" label="Scope" />
          <TextField at="oauth.clientId" label={t('Client ID')} />
          <TextField
            at="oauth.clientSecret"
            secret
            label={t('Client secret')}
            hint={t('Leave it empty to keep the stored one.')}
          />
        </Fieldset>
      )}
      <NumberField at="maxConcurrent" label={t('Requests at once')} placeholder="256" />
      {shows('nothingRanOn', 'http', 'mcp') && (
        <ListField
          at="nothingRanOn"
          numbers
          label={t('Statuses that mean nothing ran')}
          hint={t('A write that gets one of these is sent again. List only what the upstream guarantees.')}
        />
      )}
      {shows('failsWhen', 'http') && (
        <Folded title={t('Errors in a 2xx reply')} isSet={entry.failsWhen !== undefined}>
          <JsonField
            at="failsWhen"
            label={t('A reply has failed when')}
            hint={t('Conditions on its JSON, such as {example}.', { example: '{"errcode": {"ne": 0}}' })}
          />
        </Folded>
      )}
      {shows('api', 'model') && (
        <SelectField at="api" label="API" choices={[['', t('Default')], ...named(['chat', 'responses'])]} />
      )}
      {shows('checkSeconds', 'mcp') && (
        <NumberField at="checkSeconds" label={t('Check its tools every (seconds)')} placeholder="300" />
      )}
      {shows('sessions', 'mcp') && (
        <SelectField
          at="sessions"
          label={t('MCP sessions')}
          choices={[
            ['', t('Default: one for each caller')],
            ['per-caller', t('One for each caller')],
            ['shared', t('One that all callers share')],
          ]}
        />
      )}
      {shows('trustAnnotations', 'mcp') && (
        <CheckField at="trustAnnotations" label={t('Trust its hints about effects')} />
      )}
      {shows('identity', 'http', 'mcp') && <CheckField at="identity" label={t('Tell it who is calling')} />}
    </>
  );
}
