import { useMemo, useState, type ReactNode } from 'react';
import type { ContentBlock } from '#contracts';
import { isObject, writeJson } from '#kernel';
import { count } from '../i18n/format.js';
import { t } from '../i18n/index.js';
import { Button, Copy } from './button.js';

/** Indented, with every digit kept. A short list or object stays on one line. */
export function pretty(value: unknown, indent = ''): string {
  const inner = `${indent}  `;
  let members: string[];
  if (Array.isArray(value)) members = value.map((item) => pretty(item, inner));
  else if (isObject(value))
    members = Object.entries(value)
      .filter(([, item]) => item !== undefined)
      .map(([key, item]) => `${writeJson(key)}: ${pretty(item, inner)}`);
  else return writeJson(value ?? null);
  const [open, close] = Array.isArray(value) ? '[]' : '{}';
  const isShort =
    members.length === 0 ||
    (indent !== '' && members.length < 8 && members.join().length < 44 && !members.join().includes('\n'));
  return isShort
    ? `${open}${members.join(', ')}${close}`
    : `${open}\n${inner}${members.join(`,\n${inner}`)}\n${indent}${close}`;
}

/** Characters that are invisible, or that turn the text around them, could make an approver misread an amount. */
export const visible = (text: string): string =>
  text.replace(
    /[\u200b\u200e\u200f\u061c\u202a-\u202e\u2060-\u2069\ufeff]/g,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );

// Laying out a megabyte at once would freeze the page.
const pieceChars = 20_000;

/** Text, as text, a piece at a time. */
export function Code({ text, prose }: { text: string; prose?: boolean }): ReactNode {
  const [pieces, setPieces] = useState(1);
  const left = text.length - pieces * pieceChars;
  return (
    <div className={prose ? 'code prose' : 'code'}>
      <pre tabIndex={0}>{visible(text.slice(0, pieces * pieceChars))}</pre>
      <Copy text={text} />
      {left > 0 && (
        <Button onClick={() => setPieces(pieces + 2)}>
          {t('Show more of the {n} characters left', { n: count(left) })}
        </Button>
      )}
    </div>
  );
}

export function JsonView({ value }: { value: unknown }): ReactNode {
  return <Code text={useMemo(() => (typeof value === 'string' ? value : pretty(value)), [value])} />;
}

/** Only kinds that cannot hold a script are shown. SVG and HTML are text. */
function Block({ block }: { block: ContentBlock }): ReactNode {
  if (block.type === 'text') return <Code text={block.text} />;
  if (block.type === 'resource_link') return <Code text={`${block.name}\n${block.uri}`} />;
  if (block.type === 'resource' && block.resource.text !== undefined)
    return <Code text={block.resource.text} />;
  const { mimeType = '', data = '' } =
    block.type === 'resource' ? { ...block.resource, data: block.resource.blob } : block;
  if (/^image\/(png|jpeg|gif|webp|avif)$/.test(mimeType))
    return (
      <img className="result" alt={t('An image from the tool')} src={`data:${mimeType};base64,${data}`} />
    );
  if (/^audio\/(mpeg|wav|ogg|mp4|webm)$/.test(mimeType))
    return <audio controls src={`data:${mimeType};base64,${data}`} />;
  return (
    <p>
      <code>{mimeType}</code>{' '}
      <a download="result.bin" href={`data:application/octet-stream;base64,${data}`}>
        {t('Download')}
      </a>
    </p>
  );
}

export function Result({
  result,
  content,
  headers,
}: {
  headers?: object;
  result?: unknown;
  content?: readonly ContentBlock[];
}): ReactNode {
  const hasResult = result !== undefined && (result !== null || !content?.length);
  // The text blocks only spell the result again.
  const blocks = content?.filter(({ type }) => type !== 'text' || !hasResult) ?? [];
  return (
    <>
      {headers && <JsonView value={{ headers }} />}
      {hasResult && <JsonView value={result} />}
      {blocks.slice(0, 50).map((block, index) => (
        <Block key={index} block={block} />
      ))}
    </>
  );
}
