import { isUtf8 } from 'node:buffer';
import type { Transform } from 'node:stream';
import { MIMEType, TextDecoder } from 'node:util';
import { constants, createBrotliDecompress, createInflateRaw, createUnzip } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { hideEchoes } from '#arguments';
import { err, limits, MemoryEstimate, ok, readJsonPaced, type Json, type Result } from '#kernel';
import type { Body, Exchange, Reply } from '../exchange.js';
import type { Presented } from '../outbound/credentials.js';
import { readRetryAfter } from '../outbound/headers.js';
import type { Breakage, RawReply, Reading } from '../outbound/send-request.js';
import { readInTurn } from '../large-replies.js';

type Bytes = Pick<RawReply, 'bytes' | 'partial'>;

const textual = /^text\/|[/+-](json|xml|yaml|javascript|csv|ndjson|jsonl|graphql|urlencoded)$/;

export async function exchangeOf(
  reply: Result<RawReply, Breakage>,
  { secrets, renew }: Presented,
  reading: Reading,
  /** Sees the reply before its secrets are hidden. */
  inspect?: (reply: RawReply, body: Body) => Partial<Reply>,
): Promise<Exchange> {
  if (!reply.ok) return { kind: 'broken', ...reply.error };
  const { status, headers } = reply.value;
  if (status === 401) renew?.();
  const read = await readReply(reply.value, reading);
  if (!read.ok) return { kind: 'broken', sent: true, lasting: true, cause: read.error };
  return {
    kind: 'reply',
    status,
    ...inspect?.(reply.value, read.value),
    body: withoutSecrets(read.value, secrets),
    retryAfterMs: headers['retry-after'] ? readRetryAfter(String(headers['retry-after'])) : undefined,
    staleToken: status === 401 && renew !== undefined,
  };
}

function withoutSecrets(body: Body, secrets: readonly string[]): Body {
  if (secrets.length > 0 && body.kind === 'value') return { ...body, value: hideEchoes(body.value, secrets) };
  if (body.kind !== 'binary') return body;
  hideInBytes(body.bytes, secrets);
  const isEchoed = secrets.some((secret) => body.mimeType.includes(secret.toLowerCase()));
  return isEchoed ? { ...body, mimeType: 'application/octet-stream' } : body;
}

/** In place. */
export function hideInBytes(bytes: Buffer, secrets: readonly string[]): void {
  for (const secret of secrets) {
    for (let at = bytes.indexOf(secret); at >= 0; at = bytes.indexOf(secret, at + 1))
      bytes.fill('*', at, at + secret.length);
  }
}

function valuesOf({ headers }: RawReply, name: string): string[] {
  const values = headers[name] ?? [];
  return typeof values === 'string' ? [values] : values;
}

/** Turns a reply's bytes into a JSON value, text, null or binary content. */
async function readReply(reply: RawReply, reading: Reading): Promise<Result<Body, string>> {
  let body: Bytes | undefined = reply;
  const codings =
    valuesOf(reply, 'content-encoding')
      .join()
      .toLowerCase()
      .match(/gzip|deflate|br|zstd|compress/g) ?? [];
  for (const coding of codings.reverse()) {
    if (body.bytes.length > 0) body = await decompress(body, coding, reading);
    if (!body) return err(`its ${coding} body could not be decompressed`);
  }
  const { bytes, partial } = body;
  if (bytes.length === 0) return ok({ kind: 'value', value: null });

  const { essence, decoder } = contentTypes.memo(valuesOf(reply, 'content-type').at(-1) ?? '');
  const isText = essence
    ? textual.test(essence) && !essence.startsWith('image/')
    : isUtf8(bytes) && !bytes.includes(0);
  if (!isText || !decoder)
    return ok({ kind: 'binary', mimeType: essence ?? 'application/octet-stream', bytes, partial });
  return readInTurn(bytes.length, async (breathe) => {
    const parsed = bytes.length > limits.heldBytesEach ? new MemoryEstimate(1).of(bytes) : 0;
    // Millions of tiny objects. Its start is shown as text, as for a reply that is too long.
    const isWhole = !partial && parsed <= limits.heldBytesMax;
    if (parsed > 0) reading.holding?.add(isWhole ? parsed : bytes.length);
    await breathe();
    const text = decoder.decode(bytes);
    await breathe();
    return ok({ kind: 'value', value: isWhole ? await valueOfText(text, essence) : text, partial: !isWhole });
  });
}

interface ContentType {
  readonly essence?: string;
  readonly decoder?: TextDecoder;
}

const contentTypes = new LRUCache<string, ContentType>({ max: 100, memoMethod: readContentType });

function readContentType(header: string): ContentType {
  let type: MIMEType | undefined;
  try {
    type = header ? new MIMEType(header) : undefined;
    return { essence: type?.essence, decoder: new TextDecoder(type?.params.get('charset') ?? 'utf-8') };
  } catch {
    // Text in a charset that we do not know is passed on as bytes.
    return type ? { essence: type.essence } : { decoder: new TextDecoder() };
  }
}

export async function valueOfText(text: string, essence?: string): Promise<Json> {
  const labelled = essence?.endsWith('json') === true;
  if (labelled && text.trim() === '') return null;
  // Many servers label JSON as text/html or text/plain.
  const read =
    labelled || /^\s*[[{]/.test(text) ? await readJsonPaced(text, { lastKeyWins: true }) : undefined;
  return read?.ok ? read.value : text;
}

export function decompressor(coding: string, { bytes, partial }: Partial<Bytes> = {}): Transform | undefined {
  if (coding === 'br')
    return createBrotliDecompress(partial ? { finishFlush: constants.BROTLI_OPERATION_FLUSH } : {});
  const options = partial ? { finishFlush: constants.Z_SYNC_FLUSH } : {};
  // Some servers send "deflate" without its zlib header.
  if (coding === 'deflate' && bytes && (bytes.readUInt8(0) & 0x0f) !== 8) return createInflateRaw(options);
  return coding === 'gzip' || coding === 'deflate' ? createUnzip(options) : undefined;
}

async function decompress(
  body: Bytes,
  coding: string,
  { signal, holding }: Reading,
): Promise<Bytes | undefined> {
  const stream = decompressor(coding, body);
  if (!stream) return undefined;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of stream.end(body.bytes) as AsyncIterable<Buffer>) {
      await holding?.addOrWait(chunk.length, signal, 'arrived');
      if (signal.aborted) return undefined;
      chunks.push(chunk);
      size += chunk.length;
      if (size > limits.replyBytesMax)
        return { bytes: Buffer.concat(chunks, limits.replyBytesMax), partial: true };
    }
  } catch {
    return undefined;
  }
  return { bytes: Buffer.concat(chunks), partial: body.partial };
}
