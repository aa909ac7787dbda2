import { classifyInboundRequest, SUPPORTED_PROTOCOL_VERSIONS } from '@modelcontextprotocol/server';
import type { FastifyRequest } from 'fastify';
import { decodeMirrored } from '#connectors';
import { readBody } from '#edge';
import { err, objectIn, ok, textIn, type Json, type JsonObject, type Result } from '#kernel';

export const modernVersion = '2026-07-28';
export const legacyVersions: readonly string[] = SUPPORTED_PROTOCOL_VERSIONS;

export const rpcCodes = {
  parse: -32700,
  invalidRequest: -32600,
  noMethod: -32601,
  invalidParams: -32602,
  server: -32000,
  headerMismatch: -32020,
  badVersion: -32022,
};

export interface RpcError {
  readonly status: number;
  readonly code: number;
  readonly message: string;
  readonly data?: unknown;
}

export interface Message {
  /** Undefined for a notification or a response. */
  readonly id?: Json;
  readonly method: string;
  /** `arguments` is source text, for the pipeline to parse. */
  readonly params: JsonObject;
  readonly modern: boolean;
}

export const mismatch = (header: string): RpcError => ({
  status: 400,
  code: rpcCodes.headerMismatch,
  message: `The ${header} header is missing, or does not match the body.`,
});

/** The SDK tells the revisions apart. Its server is not used, since it rounds numbers and checks no Mcp-Param header. */
export function readMessage({
  body: bytes,
  headers,
}: FastifyRequest): Result<Message, RpcError & { id?: Json }> {
  if (!/^application\/json\s*(;|$)/i.test(headers['content-type'] ?? ''))
    return err({ status: 415, code: rpcCodes.server, message: 'Content-Type must be application/json.' });
  const read = readBody(bytes, { sourceOf: 'arguments' });
  if (!read.ok) return err({ status: 400, code: rpcCodes.parse, message: read.error.message });
  const body = read.value;
  if (Array.isArray(body))
    return err({
      status: 400,
      code: rpcCodes.invalidRequest,
      message: 'Send one message at a time, not a batch.',
    });

  const [protocolVersionHeader, mcpMethodHeader, mcpNameHeader] = [
    'mcp-protocol-version',
    'mcp-method',
    'mcp-name',
  ].map((name) => headers[name]?.toString());
  const { method, params } = objectIn(body);
  const id = method === undefined ? undefined : objectIn(body).id;
  const route = classifyInboundRequest({
    httpMethod: 'POST',
    protocolVersionHeader,
    mcpMethodHeader,
    mcpNameHeader,
    body,
  });
  if (route.kind === 'reject')
    return err({ id, status: route.httpStatus, code: route.code, message: route.message, data: route.data });

  const message = { id, method: textIn(method), params: objectIn(params), modern: route.kind === 'modern' };
  const requested =
    route.kind === 'modern'
      ? route.classification.revision
      : method === 'initialize'
        ? undefined
        : protocolVersionHeader;
  if (
    route.kind === 'modern' ? requested !== modernVersion : requested && !legacyVersions.includes(requested)
  ) {
    const data = { supported: message.modern ? [modernVersion] : legacyVersions, requested };
    return err({
      id,
      status: 400,
      code: rpcCodes.badVersion,
      message: 'Unsupported protocol version.',
      data,
    });
  }
  if (!message.modern || id === undefined) return ok(message);
  const named =
    method !== 'tools/call' ||
    (mcpNameHeader !== undefined && decodeMirrored(mcpNameHeader) === message.params.name);
  const wrong =
    (!protocolVersionHeader && 'MCP-Protocol-Version') ||
    (!mcpMethodHeader && 'Mcp-Method') ||
    (!named && 'Mcp-Name');
  return wrong ? err({ ...mismatch(wrong), id }) : ok(message);
}
