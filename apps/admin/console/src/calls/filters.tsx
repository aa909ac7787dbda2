import { useState, type ReactNode } from 'react';
import { lockOf } from '../api/permissions.js';
import { t, type Phrase } from '../i18n/index.js';
import { callErrorCodes, causeOf, word } from '../i18n/words.js';
import { Button } from '../ui/button.js';
import { Form, named, Select } from '../ui/form.js';
import { useUrlQuery } from '../ui/page.js';
import { Period } from '../ui/period.js';

const statuses = [
  'succeeded',
  'failed',
  'refused',
  'unknown',
  'cancelled',
  'awaiting_approval',
  'queued',
  'running',
];

const fields: Readonly<Record<string, Phrase>> = {
  arg: 'Argument',
  tool: 'Tool',
  principal: 'Principal',
  endUser: 'End user',
  version: 'Version',
  minDurationMs: 'Slower than (ms)',
  from: 'From',
  to: 'To',
  runId: 'Run',
  parentId: 'Workflow call',
};

/** What the page's URL holds besides filters. */
const pageOnly = new Set(['call', 'live']);

export const filtersIn = (query: URLSearchParams): URLSearchParams =>
  new URLSearchParams([...query].filter(([name]) => !pageOnly.has(name)));

export function Filters(): ReactNode {
  const [query, setQuery] = useUrlQuery();
  const lock = lockOf('payloads');
  const [field, setField] = useState(lock ? 'tool' : 'arg');
  const [path, setPath] = useState('');
  const [value, setValue] = useState('');
  const isTime = field === 'from' || field === 'to';
  const add = (): void => {
    const text = field === 'version' || field === 'minDurationMs' ? value.normalize('NFKC') : value;
    setQuery({
      [field === 'arg' ? `arg.${path.trim()}` : field]: isTime ? new Date(value).toISOString() : text.trim(),
    });
    setValue('');
  };
  const chips = [...filtersIn(query)].filter(
    ([name]) => !['status', 'errorCode', 'from', 'to'].includes(name),
  );
  const choice = (name: string): { value: string; onChange: (chosen: string) => void } => ({
    value: query.get(name) ?? '',
    onChange: (chosen) => setQuery({ [name]: chosen }),
  });

  return (
    <div className="stack tight">
      <div className="row spread">
        <Form className="row" onSubmit={add}>
          <Select
            label={t('Filter by')}
            value={field}
            onChange={setField}
            choices={Object.entries(fields).map(([name, phrase]) => [name, t(phrase)])}
          />
          {field === 'arg' && (
            <input
              required
              className="short"
              aria-label={t('Argument name')}
              placeholder="order_id"
              value={path}
              onChange={(event) => setPath(event.target.value)}
            />
          )}
          <input
            required
            type={isTime ? 'datetime-local' : 'text'}
            aria-label={t('Value')}
            placeholder={t('Value')}
            value={value}
            onChange={(event) => setValue(event.target.value)}
          />
          <Button submit locked={field === 'arg' && lock}>
            {t('Filter')}
          </Button>
        </Form>
        <div className="row">
          <Select
            label={t('Status')}
            {...choice('status')}
            choices={[['', t('Any status')], ...named(statuses, word)]}
          />
          <Select
            label={t('Cause')}
            {...choice('errorCode')}
            choices={[['', t('Any cause')], ...named(callErrorCodes, causeOf)]}
          />
          <Period />
        </div>
      </div>
      {chips.length > 0 && (
        <div className="row">
          {chips.map(([name, text]) => (
            <button
              key={name + text}
              type="button"
              className="chip"
              title={t('Remove this filter')}
              onClick={() => setQuery({ [name]: undefined })}
            >
              {name === 'ended' ? (
                t('Only calls that have ended')
              ) : (
                <>
                  <span className="muted">{fields[name] ? t(fields[name]) : name.replace(/^arg\./, '')}</span>{' '}
                  {text}
                </>
              )}{' '}
              ×
            </button>
          ))}
        </div>
      )}
    </div>
  );
}
