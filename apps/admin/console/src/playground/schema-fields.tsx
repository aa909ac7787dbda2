import type { ReactNode } from 'react';
import { isObject, objectIn, shorten, textIn, writeJson, type Json, type Path } from '#kernel';
import { Fieldset, JsonField, NumberField, SelectField, TextField } from '../ui/fields.js';
import { t } from '../i18n/index.js';

/** A field for each property. Whatever has no plain control is typed as JSON. */
export function SchemaFields({ schema, at = [] }: { schema: Json; at?: Path }): ReactNode {
  const { properties, required } = objectIn(schema);
  return Object.entries(objectIn(properties)).map(([name, property]) => {
    const { type, enum: choices, description, writeOnly, properties: inner } = objectIn(property);
    const isRequired = Array.isArray(required) && required.includes(name);
    const field = {
      at: [...at, name],
      label: isRequired ? name : t('{name} (optional)', { name }),
      hint: shorten(textIn(description), 300),
    };
    const types = [type].flat().filter((one) => one !== 'null');
    const only = types.length === 1 ? types[0] : undefined;
    const values = Array.isArray(choices) ? choices : only === 'boolean' ? [true, false] : undefined;
    if (values)
      return (
        <SelectField
          key={name}
          json
          {...field}
          choices={[
            ['', ''],
            ...values.map((value) => [writeJson(value), textIn(value) || writeJson(value)] as const),
          ]}
        />
      );
    if (only === 'string') return <TextField key={name} {...field} secret={writeOnly === true} />;
    if (only === 'number' || only === 'integer') return <NumberField key={name} {...field} />;
    if (isObject(inner) && at.length < 2)
      return (
        <Fieldset key={name} title={field.label}>
          <SchemaFields schema={property} at={field.at} />
        </Fieldset>
      );
    return <JsonField key={name} {...field} />;
  });
}
