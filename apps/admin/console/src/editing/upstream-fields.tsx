import type { ReactNode } from 'react';
import { err, objectIn, ok, textIn, type Json, type Result } from '#kernel';
import { t } from '../i18n/index.js';
import { Button } from '../ui/button.js';
import { Input, named } from '../ui/form.js';
import { useField, useTypedField } from '../ui/draft.js';
import { CheckField, Fieldset, ListField, NumberField, SelectField, TextField } from '../ui/fields.js';

function headersOf(rows: [string, string][]): Result<Json | undefined, string> {
  const names = new Set(rows.map(([name]) => name.trim().toLowerCase()));
  if (names.size < rows.length || rows.flat().some((text) => !text.trim()))
    return err(t('Give each header a value and a name of its own.'));
  return ok(
    rows.length > 0 ? Object.fromEntries(rows.map(([name, text]) => [name.trim(), text])) : undefined,
  );
}

function HeaderFields(): ReactNode {
  const { value, typed, faults, type: change } = useTypedField('headers', headersOf);
  const rows =
    typed ?? Object.entries(objectIn(value)).map(([name, text]): [string, string] => [name, textIn(text)]);
  return (
    <Fieldset title={t('Headers')}>
      <p className="muted wide">
        {t('Encrypted, and never shown again. Any that you add here replace all the stored ones.')}
      </p>
      {rows.map(([name, text], index) => (
        <div key={index} className="fields wide">
          <Input
            label={t('Header')}
            value={name}
            faults={index === 0 ? faults : []}
            onChange={(next) => change(rows.with(index, [next, text]))}
          />
          <Input
            secret
            label={t('Value')}
            value={text}
            onChange={(next) => change(rows.with(index, [name, next]))}
          />
        </div>
      ))}
      <div className="row wide">
        <Button onClick={() => change([...rows, [rows.length > 0 ? '' : 'Authorization', '']])}>
          {t('Add a header')}
        </Button>
        {rows.length > 0 && (
          <Button kind="quiet" onClick={() => change(rows.slice(0, -1))}>
            {t('Remove')}
          </Button>
        )}
      </div>
    </Fieldset>
  );
}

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
      <HeaderFields />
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
