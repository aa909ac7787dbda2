import { useState, type ReactNode } from 'react';
import type { UpstreamView } from '#contracts';
import { limits, objectIn, textIn, type Json } from '#kernel';
import { useAll } from '../api/hooks.js';
import { t } from '../i18n/index.js';
import { word } from '../i18n/words.js';
import { Labelled, named, Select } from '../ui/form.js';
import { useField } from '../ui/draft.js';
import {
  CheckField,
  Fieldset,
  Folded,
  JsonField,
  ListField,
  NumberField,
  RateFields,
  SelectField,
  TextField,
} from '../ui/fields.js';
import { placesOf, unfitPolicies } from './tool-entry.js';

export function UpstreamField({ at, kind }: { at: string; kind: string }): ReactNode {
  const names = (useAll<UpstreamView>('/api/upstreams').data ?? [])
    .filter((upstream) => upstream.kind === kind)
    .map(({ name }) => name);
  const hint = names.length === 0 ? t('There is no upstream of the kind {kind} yet.', { kind }) : undefined;
  return <SelectField at={at} label={t('Upstream')} hint={hint} choices={[['', ''], ...named(names)]} />;
}

const blanks: Readonly<Record<string, Json>> = {
  http: { method: 'POST', path: '/' },
  mcp: {},
  builtin: 'calculate',
  workflow: { steps: [{ id: 'first', tool: '', arguments: {} }] },
};

function Implementation(): ReactNode {
  const fields = {
    http: useField('http'),
    mcp: useField('mcp'),
    builtin: useField('builtin'),
    workflow: useField('workflow'),
  };
  const [kind, setKind] = useState(Object.entries(fields).find(([, { value }]) => value)?.[0] ?? 'http');
  // So that a look at another kind loses nothing.
  const [earlier] = useState(() => new Map(Object.entries(blanks)));
  const choose = (chosen: string): void => {
    for (const [name, field] of Object.entries(fields)) {
      if (field.value !== undefined) earlier.set(name, field.value);
      field.set(name === chosen ? earlier.get(name) : undefined);
    }
    setKind(chosen);
  };
  const kinds = [
    ['http', 'HTTP'],
    ['mcp', 'MCP'],
    ['builtin', t('Built in')],
    ['workflow', t('Workflow')],
  ] as const;
  return (
    <Fieldset title={t('What it runs')}>
      <Labelled label={t('Kind')}>
        {(control) => <Select {...control} value={kind} choices={kinds} onChange={choose} />}
      </Labelled>
      {(kind === 'http' || kind === 'mcp') && <UpstreamField at={`${kind}.upstream`} kind={kind} />}
      {kind === 'http' && (
        <>
          <SelectField
            at="http.method"
            label={t('Method')}
            choices={named(['GET', 'POST', 'PUT', 'PATCH', 'DELETE'])}
          />
          <TextField at="http.path" label={t('Path')} placeholder="/orders/{order_id}" />
          <Places />
          <PollFields />
        </>
      )}
      {kind === 'mcp' && <TextField at="mcp.tool" label={t('Its name there')} />}
      {kind === 'builtin' && (
        <SelectField at="builtin" label={t('Tool')} choices={named(['calculate', 'get_current_time'])} />
      )}
      {kind === 'workflow' ? (
        <>
          <JsonField at="workflow" label={t('Steps and output')} />
          <NumberField at="waitingTimeoutMs" label={t('Timeout once a step has waited (ms)')} />
        </>
      ) : (
        <EffectField />
      )}
    </Fieldset>
  );
}

/** An imported tool says where each argument goes, so a new one needs a place too. */
function Places(): ReactNode {
  const tool = objectIn(useField([]).value);
  const { faults } = useField('http.params');
  const places = placesOf(tool);
  if (!places) return null;
  return (
    <details
      className="wide"
      open={
        faults.length > 0 ||
        Object.keys(places).some((name) => !Object.hasOwn(objectIn(objectIn(tool.http).params), name)) ||
        undefined
      }
    >
      <summary>{t('Where each argument goes')}</summary>
      <div className="fields">
        {Object.entries(places)
          .slice(0, 200)
          .map(([name, place]) => (
            <SelectField
              key={name}
              at={['http', 'params', name, 'in']}
              label={name}
              fallback={textIn(objectIn(place).in)}
              choices={named(['query', 'path', 'header', 'cookie'])}
            />
          ))}
        {Object.keys(places)
          .filter((name) => objectIn(places[name]).in === 'path')
          .map((name) => (
            <CheckField
              key={name}
              at={['http', 'params', name, 'allowSlashes']}
              label={t('Send slashes in {name} as they are', { name })}
            />
          ))}
      </div>
    </details>
  );
}

function PollFields(): ReactNode {
  const { value, faults } = useField('http.poll');
  return (
    <Folded title={t('Follow a 202 to the end of its job')} isSet={value !== undefined}>
      <JsonField
        at="http.poll.doneWhen"
        label={t('The job is done when')}
        hint={t('Conditions on its JSON, such as {example}.', { example: '{"state": {"eq": "done"}}' })}
      />
      <JsonField at="http.poll.failsWhen" label={t('The job has failed when')} />
      <TextField
        at="http.poll.url"
        label={t('The field with the job’s URL')}
        hint={t('By default, the Location header.')}
      />
      <NumberField
        at="http.poll.everyMs"
        label={t('Ask every (ms)')}
        placeholder={String(limits.pollMsDefault)}
      />
      {faults.length > 0 && (
        <p role="alert" className="notice warn wide">
          {faults.join(' ')}
        </p>
      )}
    </Folded>
  );
}

function Policies(): ReactNode {
  const tool = objectIn(useField([]).value);
  const unfit = unfitPolicies(tool);
  const dropped = unfit.filter((policy) => policy !== 'retries' && tool[policy] !== undefined);
  return (
    <>
      {!unfit.includes('retries') && (
        <NumberField at="retries" label={t('Retries')} placeholder={String(limits.retriesDefault)} />
      )}
      {!unfit.includes('cache') && (
        <>
          <NumberField at="cache.seconds" label={t('Cache (seconds)')} />
          <CheckField at="cache.shared" label={t('All callers share the cache')} />
        </>
      )}
      {dropped.length > 0 && (
        <p className="notice warn wide">
          {t('Only a read has these, so saving leaves them out: {names}.', { names: dropped.join(t(', ')) })}
        </p>
      )}
    </>
  );
}

function EffectField(): ReactNode {
  const choices = [['', t('Default')] as const, ...named(['read', 'idempotent', 'write'], word)];
  return (
    <SelectField
      at="effect"
      label={t('Effect')}
      hint={t('A write, which is the default, is never repeated.')}
      choices={choices}
    />
  );
}

export function ToolFields(): ReactNode {
  return (
    <>
      <TextField at="group" label={t('Group')} />
      <TextField
        at="description"
        wide
        rows={3}
        label={t('Description')}
        hint={t('What it does, when to use it, and what it returns. A model chooses by this.')}
      />
      <JsonField
        at="parameters"
        label={t('Parameters (JSON Schema)')}
        hint={t('writeOnly: true masks a value in the records.')}
      />
      <Implementation />
      <Fieldset title={t('Routing')}>
        <ListField at="keywords" rows={3} label={t('Keywords')} hint={t('One on each line.')} />
        <ListField at="examples" rows={3} label={t('Example requests')} hint={t('One on each line.')} />
        <CheckField at="pinned" label={t('Always offer it')} />
      </Fieldset>
      <Fieldset title={t('Limits')}>
        <SelectField
          at="execution"
          label={t('Execution')}
          choices={[
            ['', t('Default')],
            ['inline', word('inline')],
            ['queued', t('In the queue')],
          ]}
        />
        <NumberField at="timeoutMs" label={t('Timeout (ms)')} />
        <Policies />
        <RateFields label={t('Calls for each principal')} />
        <ListField at="result.pick" label={t('Keep only these fields')} placeholder="id, status" />
        <ListField at="result.mask" label={t('Mask these in the record')} placeholder="customer.phone" />
        <ListField at="result.headers" label={t('Also return these headers')} placeholder="ETag" />
      </Fieldset>
      <SelectField
        at="release"
        label={t('This version')}
        choices={[
          ['', t('Is held, unless it is the first')],
          ['now', t('Is released at once')],
          ['hold', t('Is held')],
        ]}
      />
    </>
  );
}
