import { useState, type ReactNode } from 'react';
import type { RoleEntry } from '#contracts';
import { objectIn, textIn } from '#kernel';
import { useAll } from '../api/hooks.js';
import { builtInRoles, lockOf } from '../api/permissions.js';
import { t } from '../i18n/index.js';
import { Button } from '../ui/button.js';
import { Input, named } from '../ui/form.js';
import { Loaded } from '../ui/states.js';
import { useField } from './draft.js';
import {
  CheckField,
  Fieldset,
  JsonField,
  NumberField,
  RateFields,
  SelectField,
  TextField,
} from './fields.js';
import { UpstreamField } from './tool-fields.js';

function RolesField(): ReactNode {
  const { value, faults, set } = useField('roles');
  const held = Array.isArray(value) ? value.map(textIn) : [];
  const lock = lockOf('own');
  const box = (name: string, disabled = false): ReactNode => (
    <label key={name} className="row choice">
      <input
        type="checkbox"
        disabled={disabled}
        checked={held.includes(name)}
        onChange={(event) =>
          set(event.target.checked ? [...held, name] : held.filter((role) => role !== name))
        }
      />
      {name}
    </label>
  );
  return (
    <Fieldset title={t('Roles')}>
      <Loaded query={useAll<RoleEntry>('/api/roles')}>
        {(roles) => <div className="row wide">{roles.map(({ name }) => box(name))}</div>}
      </Loaded>
      <div className="row wide">{builtInRoles.map((name) => box(name, Boolean(lock)))}</div>
      <p className="muted wide">
        {t('The last four govern this console, and grant no tool.')} {lock}
      </p>
      {faults.map((fault) => (
        <p key={fault} className="bad wide">
          {fault}
        </p>
      ))}
    </Fieldset>
  );
}

export function PrincipalFields(): ReactNode {
  return (
    <>
      <RolesField />
      <JsonField
        at="attributes"
        label={t('Attributes')}
        hint={t('Rules can compare arguments with these, as in {"region": "east"}.')}
      />
      <RateFields label={t('Calls over all tools')} />
      <CheckField at="actsForUsers" label={t('Upstreams may trust its end user')} />
    </>
  );
}

export function MappingFields(): ReactNode {
  return (
    <>
      <JsonField
        at="match"
        label={t('Claims to match')}
        hint={t('As in {"groups": ["support"]}. {} matches everyone who can sign in.')}
      />
      <RolesField />
      <JsonField at="attributes" label={t('Attributes')} hint={t('As in {"region": {"claim": "region"}}.')} />
    </>
  );
}

function HeaderFields(): ReactNode {
  const [typed, setTyped] = useState<[string, string][]>();
  const names = typed?.map(([name]) => name.trim().toLowerCase()) ?? [];
  const { value, faults, set } = useField(
    'headers',
    new Set(names).size < names.length ? t('A header is named twice.') : undefined,
  );
  const rows =
    typed ?? Object.entries(objectIn(value)).map(([name, text]): [string, string] => [name, textIn(text)]);
  const change = (next: [string, string][]): void => {
    setTyped(next);
    set(next.length > 0 ? Object.fromEntries(next.map(([name, text]) => [name.trim(), text])) : undefined);
  };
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
  const kind = useField('kind').value;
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
      <NumberField at="maxConcurrent" label={t('Requests at once')} placeholder="256" />
      {kind === 'model' && (
        <SelectField at="api" label="API" choices={[['', t('Default')], ...named(['chat', 'responses'])]} />
      )}
      {kind === 'mcp' && (
        <NumberField at="checkSeconds" label={t('Check its tools every (seconds)')} placeholder="300" />
      )}
      {kind === 'mcp' && <CheckField at="trustAnnotations" label={t('Trust its hints about effects')} />}
      {kind !== 'model' && <CheckField at="identity" label={t('Tell it who is calling')} />}
    </>
  );
}

export function AgentFields(): ReactNode {
  return (
    <>
      <UpstreamField at="upstream" kind="model" />
      <TextField at="model" label={t('Model')} />
      <TextField at="instructions" wide rows={6} label={t('Instructions')} />
      <NumberField at="maxTurns" label={t('Turns at most')} placeholder="8" />
      <NumberField at="maxTools" label={t('Tools offered at most')} placeholder="8" />
      <RateFields label={t('Runs for each principal')} />
      <CheckField at="vision" label={t('The model can see images')} />
    </>
  );
}
