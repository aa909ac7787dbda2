import type { ReactNode } from 'react';
import { err, isObject, objectIn, ok, textIn, type Json, type Result } from '#kernel';
import { t } from '../i18n/index.js';
import { Button } from '../ui/button.js';
import { useField, useTypedField } from '../ui/draft.js';
import { Fieldset, Folded, TextField } from '../ui/fields.js';
import { Input, Labelled, Select } from '../ui/form.js';

/** With a prefix, even an empty one, the text names a file. */
type Row = [name: string, text: string, prefix: string | null];

function secretsOf(rows: Row[]): Result<Json | undefined, string> {
  const names = new Set(rows.map(([name]) => name.trim().toLowerCase()));
  if (names.size < rows.length || rows.some(([name, text]) => !name.trim() || !text.trim()))
    return err(t('Give each one a value and a name of its own.'));
  const entries = rows.map(([name, text, prefix]): [string, Json] => [
    name.trim(),
    prefix === null ? text : { secret: text.trim(), ...(prefix && { prefix }) },
  ]);
  return ok(rows.length > 0 ? Object.fromEntries(entries) : undefined);
}

const rowOf = ([name, value]: [string, Json]): Row =>
  isObject(value) ? [name, textIn(value.secret), textIn(value.prefix)] : [name, textIn(value), null];

export function SecretRows({ at }: { at: 'headers' | 'query' }): ReactNode {
  const { value, typed, faults, type: change } = useTypedField(at, secretsOf);
  const rows = typed ?? Object.entries(objectIn(value)).map(rowOf);
  const isHeaders = at === 'headers';
  return (
    <Fieldset title={t(isHeaders ? 'Headers' : 'Query parameters')}>
      <p className="muted wide">
        {t('Encrypted, and never shown again. Any that you add here replace all the stored ones.')}
      </p>
      {rows.map(([name, text, prefix], index) => (
        <div key={index} className="fields wide">
          <Input
            label={t(isHeaders ? 'Header' : 'Parameter')}
            value={name}
            faults={index === 0 ? faults : []}
            onChange={(next) => change(rows.with(index, [next, text, prefix]))}
          />
          <Labelled label={t('Read from')}>
            {(control) => (
              <Select
                {...control}
                value={prefix === null ? 'text' : 'file'}
                choices={[
                  ['text', t('This form')],
                  ['file', t('A file on the server')],
                ]}
                // What was typed as a secret must not appear as a file's name.
                onChange={(source) => change(rows.with(index, [name, '', source === 'file' ? '' : null]))}
              />
            )}
          </Labelled>
          <Input
            secret={prefix === null}
            label={t(prefix === null ? 'Value' : 'File name')}
            hint={
              prefix === null ? undefined : t('In TOOLGATE_SECRETS_DIR, in the folder named for the host.')
            }
            value={text}
            onChange={(next) => change(rows.with(index, [name, next, prefix]))}
          />
          {prefix !== null && (
            <Input
              label={t('Text before it')}
              hint={t('Such as “Bearer ”, with its space.')}
              value={prefix}
              onChange={(next) => change(rows.with(index, [name, text, next]))}
            />
          )}
        </div>
      ))}
      <div className="row wide">
        <Button
          onClick={() => change([...rows, [isHeaders && rows.length === 0 ? 'Authorization' : '', '', null]])}
        >
          {t(isHeaders ? 'Add a header' : 'Add a parameter')}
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

export function NetworkFields(): ReactNode {
  const proxy = useField('proxy');
  const tls = useField('tls');
  const { cert } = objectIn(tls.value);
  return (
    <Folded title={t('Proxy and certificates')} isSet={proxy.value !== undefined || tls.value !== undefined}>
      <Input
        wide
        label={t('Proxy')}
        placeholder="http://proxy.internal:3128"
        hint={t('Empty: HTTP_PROXY, HTTPS_PROXY and NO_PROXY decide. false: no proxy.')}
        faults={proxy.faults}
        value={proxy.value === false ? 'false' : textIn(proxy.value)}
        onChange={(text) => proxy.set(text === 'false' ? false : text.trim() || undefined)}
      />
      <TextField at="tls.ca" wide rows={3} label={t('Its CA (PEM)')} />
      <TextField
        at="tls.cert"
        wide
        rows={3}
        label={t('Client certificate (PEM)')}
        hint={isObject(cert) ? t('Now read from the file {name}.', { name: textIn(cert.secret) }) : undefined}
      />
      <TextField
        at="tls.key"
        wide
        rows={3}
        label={t('Its private key (PEM)')}
        hint={t('Leave it empty to keep the stored one.')}
      />
    </Folded>
  );
}
