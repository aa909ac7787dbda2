import { useState, type ReactNode } from 'react';
import type { Described } from '#contracts';
import { isObject, shorten, writeJson, type Json } from '#kernel';
import { t } from '../i18n/index.js';
import { Button } from '../ui/button.js';
import { Code, JsonView, visible } from '../ui/code.js';

/** Past this, JSON is shown a piece at a time. */
const listedCharsMax = 20_000;

/** Every argument, each with what the tool says of it. */
export function Arguments({ value, described }: { value: Json; described?: Described }): ReactNode {
  const [asJson, setAsJson] = useState(false);
  if (!isObject(value) || writeJson(value).length > listedCharsMax) return <JsonView value={value} />;
  if (Object.keys(value).length === 0) return <p className="muted">{t('No arguments')}</p>;
  return (
    <div className="stack tight">
      {asJson ? <JsonView value={value} /> : <Value {...{ value, described }} />}
      <div>
        <Button kind="quiet" pressed={asJson} onClick={() => setAsJson(!asJson)}>
          JSON
        </Button>
      </div>
    </div>
  );
}

function Value({ value, described }: { value: Json; described?: Described }): ReactNode {
  if (typeof value === 'string' && value.length > 400) return <Code prose text={value} />;
  if (Array.isArray(value) && value.some(isObject))
    return (
      <ol className="items">
        {value.map((item, index) => (
          <li key={index}>
            <Value value={item} described={described} />
          </li>
        ))}
      </ol>
    );
  if (!isObject(value) || Object.keys(value).length === 0)
    return (
      <strong className="value">
        {visible(typeof value === 'string' && value.trim() ? value : writeJson(value))}
      </strong>
    );
  const fields = described?.fields ?? {};
  return (
    <dl className="arguments">
      {Object.entries(value).map(([name, item]) => {
        const field = Object.hasOwn(fields, name) ? fields[name] : undefined;
        return (
          <div key={name}>
            <dt>
              <code>{visible(name)}</code>
            </dt>
            <dd>
              <Value value={item} described={field} />
            </dd>
            {field?.description && (
              <dd className="muted about">{visible(shorten(field.description, 300))}</dd>
            )}
          </div>
        );
      })}
    </dl>
  );
}
