import { Injectable } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { NameRestorer, readArguments } from '#arguments';
import { findTool, offerTools, Pipeline, planOf, type CallContext, type CallRequest } from '#calls';
import { decodeMirrored, mirroredValue, mirrorsOf } from '#connectors';
import type { OfferedTool } from '#contracts';
import {
  err,
  limits,
  objectIn,
  ok,
  paced,
  readJson,
  textIn,
  writeJson,
  type Json,
  type Result,
} from '#kernel';
import { OwnCalls } from '#queue';
import { Router, searchTools } from '#routing';
import { aliasesOf, SnapshotSync, type Snapshot } from '#snapshot';
import type { McpQuery } from './mcp-url.js';
import { callTool, getInvocation } from './own-tools.js';
import { asData, asExactSchema, asMcpResult, asMcpTool, asRefusal } from './shapes.js';
import { mismatch, rpcCodes, type RpcError } from './wire.js';

const invalidParams = (message: string): Result<never, RpcError> =>
  err({ status: 200, code: rpcCodes.invalidParams, message });

async function describeTools(
  snapshot: Snapshot,
  context: CallContext,
  { schemas }: McpQuery,
  offered: readonly OfferedTool[],
): Promise<object[]> {
  const tools: object[] = [];
  // Paced, since a version's schema is rewritten when it is first listed.
  for await (const tool of paced(offered)) {
    const served = snapshot.tools.get(tool.name)?.versions.get(tool.version)?.served;
    if (!served) continue;
    const parameters = schemas === 'exact' ? asExactSchema(tool.parameters) : served.listedSchema;
    tools.push(asMcpTool({ ...tool, parameters }, planOf(snapshot, context.caller, context, served).effect));
  }
  return tools;
}

/** The caller's tools, as MCP lists and calls them. */
@Injectable()
export class McpTools {
  constructor(
    private readonly snapshots: SnapshotSync,
    private readonly pipeline: Pipeline,
    private readonly ownCalls: OwnCalls,
    private readonly router: Router,
  ) {}

  async list(context: CallContext, query: McpQuery, cursor: Json): Promise<Result<object, RpcError>> {
    if (query.tools === 'routed')
      return ok({ tools: [searchTools, callTool, getInvocation].map((tool) => asMcpTool(tool)) });
    if (typeof cursor !== 'string' || !/^(after:[\w-]+)?$/.test(cursor))
      return invalidParams('The cursor is not one that this server gave.');
    const snapshot = this.snapshots.current;
    const { items, nextCursor } = offerTools(snapshot, context, {
      cursor: cursor.slice(6),
      limit: limits.pageItemsMax,
    });
    const tools = await describeTools(snapshot, context, query, items);
    if (nextCursor !== null) return ok({ tools, nextCursor: `after:${nextCursor}` });
    const needed = this.mayWait(context) && !this.isCallers(context, getInvocation.name);
    return ok({ tools: needed ? [...tools, asMcpTool(getInvocation, 'read')] : tools });
  }

  async call(context: CallContext, query: McpQuery, request: CallRequest): Promise<Result<object, RpcError>> {
    const routed = query.tools === 'routed';
    const { tool, arguments: text } = request;
    if (tool === getInvocation.name && (routed || !this.isCallers(context, tool)))
      return ok(await this.fetch(context, text));
    if (routed && tool === searchTools.name) return ok(await this.search(context, query, text));
    if (routed && tool === callTool.name) {
      const read = readJson(text, { sourceOf: 'arguments' });
      const { arguments: inner = '{}', ...outer } = objectIn(read.ok ? read.value : null);
      const named = callTool.read(read.ok ? writeJson(outer) : text);
      if (!named.ok) return ok(asRefusal(named.error));
      return ok(
        asMcpResult(
          await this.pipeline.invoke(context, {
            ...request,
            tool: named.value.name,
            arguments: textIn(inner),
          }),
        ),
      );
    }
    const invocation = await this.pipeline.invoke(context, request);
    const { status, error } = invocation;
    return status === 'refused' && error?.code === 'unknown_tool'
      ? invalidParams(error.message)
      : ok(asMcpResult(invocation));
  }

  /** A proxy may have routed by these headers, so they must say what the body does. */
  checkMirrors(
    { caller, endUser }: CallContext,
    { schemas }: McpQuery,
    { tool, arguments: text }: CallRequest,
    headers: FastifyRequest['headers'],
  ): RpcError | undefined {
    const found = findTool(this.snapshots.current, caller, { tool, endUser });
    // Few tools have any, and the others need not have their schema listed for a call.
    if (!found.ok || !found.value.version.mayMirror) return undefined;
    const { version } = found.value;
    const aliases = aliasesOf(found.value.tool, version);
    const mirrors = schemas === 'exact' ? version.mirrors : mirrorsOf(version.listedSchema);
    const read = readArguments(text);
    const args = read.ok ? new NameRestorer(aliases).restore(read.value.value) : {};
    const wrong = mirrors.find((mirror) => {
      const path = mirror.path.map((key) => aliases.find(key)?.name ?? key);
      const [header, value] = [headers[mirror.header]?.toString(), mirroredValue({ ...mirror, path }, args)];
      return header === undefined
        ? value !== undefined
        : value === undefined || decodeMirrored(header) !== value;
    });
    return wrong && mismatch(wrong.header);
  }

  private async fetch(context: CallContext, text: string): Promise<object> {
    const args = getInvocation.read(text);
    const invocation = args.ok
      ? await this.ownCalls.read(context, args.value.id, context.waitMs.queued)
      : args;
    return invocation.ok ? asMcpResult(invocation.value) : asRefusal(invocation.error);
  }

  private async search(context: CallContext, query: McpQuery, text: string): Promise<object> {
    const args = searchTools.read(text);
    if (!args.ok) return asRefusal(args.error);
    const found = await this.router.route(context, {
      query: args.value.query,
      limit: limits.routedToolsDefault,
    });
    const tools = await describeTools(this.snapshots.current, context, query, found);
    const result = {
      tools,
      notice:
        tools.length > 0
          ? 'Call one with call_tool.'
          : 'Nothing fits. Try other words once, or tell the user.',
    };
    return asData(result);
  }

  private isCallers({ caller, endUser }: CallContext, tool: string): boolean {
    return findTool(this.snapshots.current, caller, { tool, endUser }).ok;
  }

  private mayWait({ caller, endUser }: CallContext): boolean {
    const snapshot = this.snapshots.current;
    return snapshot.toolsByName.some((tool) => {
      const found = findTool(snapshot, caller, { tool: tool.name, endUser });
      return (
        found.ok &&
        (found.value.version.definition.execution === 'queued' ||
          found.value.version.isWorkflow ||
          snapshot.abilityOf(caller).mayBeHeld(tool))
      );
    });
  }
}
