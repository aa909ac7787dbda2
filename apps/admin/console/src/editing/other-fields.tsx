import type { ReactNode } from 'react';
import type { RoleEntry } from '#contracts';
import { textIn } from '#kernel';
import { useAll } from '../api/hooks.js';
import { builtInRoles, lockOf } from '../api/permissions.js';
import { t } from '../i18n/index.js';
import { Loaded } from '../ui/states.js';
import { useField } from '../ui/draft.js';
import { CheckField, Fieldset, JsonField, NumberField, RateFields, TextField } from '../ui/fields.js';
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
