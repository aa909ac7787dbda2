import { randomUUID } from 'node:crypto';
import { Controller, Delete, Get, Inject, Post, Query, Res } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { type CallContext } from '#calls';
import type { Progress } from '#connectors';
import { databaseAway, whenDisconnected, orThrow, Route, settingsToken } from '#edge';
import {
  err,
  limits,
  objectIn,
  ok,
  Stopper,
  textIn,
  writeJson,
  writeWellFormed,
  type Json,
  type Result,
} from '#kernel';
import { packageVersion, type Settings } from '#platform';
import { Cancellations } from '#queue';
import { SnapshotSync } from '#snapshot';
import { contextOf, idempotencyKeyOf } from '../call-context.js';
import { EventStream } from '../event-stream.js';
import { faultInOrigin } from './check-origin.js';
import { McpTools } from './mcp-tools.js';
import { mcpQuery, type McpQuery } from './mcp-url.js';
import { legacyVersions, modernVersion, readMessage, rpcCodes, type Message, type RpcError } from './wire.js';

const serverInfo = { name: 'toolgate', version: packageVersion };
const capabilities = { tools: {} };
const cacheHint = { ttlMs: limits.mcpListTtlMs, cacheScope: 'private' };

interface Asked {
  readonly http: FastifyRequest;
  readonly reply: FastifyReply;
  readonly events: EventStream;
  readonly context: CallContext;
  readonly message: Message;
  readonly query: McpQuery;
}

/** Keeps nothing between requests, so any replica serves any of them. */
@ApiTags('MCP')
@Controller('mcp')
export class McpController {
  constructor(
    @Inject(settingsToken) private readonly settings: Settings,
    private readonly snapshots: SnapshotSync,
    private readonly tools: McpTools,
    private readonly cancellations: Cancellations,
  ) {}

  @Post()
  @Route({ access: 'pipeline', summary: 'MCP over Streamable HTTP', bodyBytesMax: limits.callBodyBytesMax })
  async serve(@Res() reply: FastifyReply, @Query({ schema: mcpQuery }) query: McpQuery): Promise<void> {
    const http = reply.request;
    const foreign = faultInOrigin(http, this.settings);
    if (foreign) return refuse(reply, { status: 403, code: rpcCodes.server, message: foreign });
    const read = readMessage(http);
    if (!read.ok) return refuse(reply, read.error, read.error.id);
    const message = read.value;
    const { id, method, params, modern } = message;
    const context = orThrow(contextOf(http, 'mcp'));
    if (id === undefined) {
      if (method === 'notifications/cancelled' && http.headers['mcp-session-id'])
        await this.cancellations.announce(labelOf(http, context, params.requestId));
      return void reply.status(202).send();
    }

    const events = new EventStream(reply);
    try {
      const answer = await this.answer({
        http,
        reply,
        events,
        context,
        message,
        query,
      });
      if (!answer.ok)
        return events.started ? events.send(errorOf(answer.error, id)) : refuse(reply, answer.error, id);
      const { _meta } = answer.value as { _meta?: object };
      const result = modern
        ? {
            ...answer.value,
            resultType: 'complete',
            _meta: { ..._meta, 'io.modelcontextprotocol/serverInfo': serverInfo },
          }
        : answer.value;
      const text = writeWellFormed({ jsonrpc: '2.0', id, result });
      return events.started
        ? events.send(text)
        : void reply.type('application/json; charset=utf-8').send(text);
    } finally {
      events.end();
    }
  }

  @Get()
  @Route({ access: 'caller', summary: 'Always 405: the server sends nothing unasked' })
  listen(@Res() reply: FastifyReply): void {
    refuse(reply.header('allow', 'POST'), { status: 405, code: rpcCodes.server, message: 'Use POST.' });
  }

  @Delete()
  @Route({ access: 'caller', summary: 'Always 405: the server keeps no session' })
  end(@Res() reply: FastifyReply): void {
    this.listen(reply);
  }

  private async answer(asked: Asked): Promise<Result<object, RpcError>> {
    const { method, params, modern } = asked.message;
    if (method === 'tools/call') return this.call(asked);
    if (method === 'tools/list') {
      if (!this.snapshots.fresh) orThrow(databaseAway);
      const listed = await this.tools.list(asked.context, asked.query, params.cursor ?? '');
      return listed.ok && modern ? ok({ ...listed.value, ...cacheHint }) : listed;
    }
    if (modern && method === 'server/discover')
      return ok({ supportedVersions: [modernVersion], capabilities, ...cacheHint });
    if (!modern && method === 'ping') return ok({});
    if (!modern && method === 'initialize') {
      // Only a label, by which a cancellation finds its own client's call among those of others with the same key.
      void asked.reply.header('mcp-session-id', randomUUID());
      const protocolVersion =
        legacyVersions.find((version) => version === params.protocolVersion) ?? legacyVersions[0];
      return ok({ protocolVersion, capabilities, serverInfo });
    }
    return err({
      status: modern ? 404 : 200,
      code: rpcCodes.noMethod,
      message: 'Method not found. This server offers tools only.',
    });
  }

  private async call({
    http,
    reply,
    events,
    context,
    message,
    query,
  }: Asked): Promise<Result<object, RpcError>> {
    const { name, arguments: text = '{}', _meta } = message.params;
    if (typeof name !== 'string')
      return err({
        status: 200,
        code: rpcCodes.invalidParams,
        message: 'params.name must be the name of a tool.',
      });
    const { progressToken } = objectIn(_meta);
    const control = new Stopper();
    const report = (progress: Progress): void => {
      if (!events.congested)
        events.send({
          jsonrpc: '2.0',
          method: 'notifications/progress',
          params: { progressToken, ...progress },
        });
    };
    const request = {
      tool: name,
      arguments: textIn(text),
      idempotencyKey: orThrow(idempotencyKeyOf(http)),
      signal: control,
      onProgress: progressToken === undefined ? undefined : report,
    };
    const mismatched = message.modern && this.tools.checkMirrors(context, query, request, http.headers);
    if (mismatched) return err(mismatched);

    // A new client cancels by closing the stream. For an old one that is a fault of the network, and the call goes on.
    if (message.modern) whenDisconnected(reply, () => control.abort());
    const forget = http.headers['mcp-session-id']
      ? this.cancellations.expect(labelOf(http, context, message.id), () => control.abort())
      : undefined;
    events.whenQuiet(() => events.start());
    return this.tools.call(context, query, request).finally(forget);
  }
}

const labelOf = ({ headers }: FastifyRequest, { caller }: CallContext, requestId: Json | undefined): string =>
  writeJson([caller.name, headers['mcp-session-id'], requestId]);

const errorOf = ({ code, message, data }: RpcError, id: Json = null): object => ({
  jsonrpc: '2.0',
  id,
  error: { code, message, data },
});

function refuse(reply: FastifyReply, error: RpcError, id?: Json): void {
  void reply.status(error.status).send(errorOf(error, id));
}
