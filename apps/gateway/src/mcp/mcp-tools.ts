import { Injectable } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';
import { readArguments } from '#arguments';
import { findTool, offerTools, Pipeline, planOf, type CallContext, type CallRequest } from '#calls';
import { decodeMirrored, mirroredValue } from '#connectors';
import type { OfferedTool } from '#contracts';
import { err, limits, objectIn, ok, readJson, textIn, writeJson, type Json, type Result } from '#kernel';
import { OwnCalls } from '#queue';
import { Router, searchTools } from '#routing';
import { SnapshotSync } from '#snapshot';
import { callTool, getInvocation } from './own-tools.js';
import { asMcpResult, asMcpTool, asRefusal, asText } from './shapes.js';
import { mismatch, rpcCodes, type RpcError } from './wire.js';

const invalidParams = (message: string): Result<never, RpcError> =>
  err({ status: 200, code: rpcCodes.invalidParams, message });

/** The caller's tools, as MCP lists and calls them. */
@Injectable()
export class McpTools {
  constructor(
    private readonly snapshots: SnapshotSync,
    private readonly pipeline: Pipeline,
    private readonly ownCalls: OwnCalls,
    private readonly router: Router,
  ) {}

  list(context: CallContext, routed: boolean, cursor: Json): Result<object, RpcError> {
    if (routed) return ok({ tools: [searchTools, callTool, getInvocation].map((tool) => asMcpTool(tool)) });
    if (typeof cursor !== 'string' || !/^(after:[\w-]+)?$/.test(cursor))
      return invalidParams('The cursor is not one that this server gave.');
    const { items, nextCursor } = offerTools(this.snapshots.current, context, {
      cursor: cursor.slice(6),
      limit: limits.pageItemsMax,
    });
    const tools = items.map((tool) => this.described(context, tool));
    if (nextCursor !== null) return ok({ tools, nextCursor: `after:${nextCursor}` });
    const needed = this.mayWait(context) && !this.isCallers(context, getInvocation.name);
    return ok({ tools: needed ? [...tools, asMcpTool(getInvocation, 'read')] : tools });
  }

  async call(context: CallContext, routed: boolean, request: CallRequest): Promise<Result<object, RpcError>> {
    const { tool, arguments: text } = request;
    if (tool === getInvocation.name && (routed || !this.isCallers(context, tool)))
      return ok(await this.fetch(context, text));
    if (routed && tool === searchTools.name) return ok(await this.search(context, text));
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
    { tool, arguments: text }: CallRequest,
    headers: FastifyRequest['headers'],
  ): RpcError | undefined {
    const found = findTool(this.snapshots.current, caller, { tool, endUser });
    const mirrors = found.ok ? found.value.version.mirrors : [];
    const args = mirrors.length > 0 ? readArguments(text) : undefined;
    const wrong = mirrors.find((mirror) => {
      const [header, value] = [
        headers[mirror.header]?.toString(),
        args?.ok ? mirroredValue(mirror, args.value.value) : undefined,
      ];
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

  private async search(context: CallContext, text: string): Promise<object> {
    const args = searchTools.read(text);
    if (!args.ok) return asRefusal(args.error);
    const found = await this.router.route(context, {
      query: args.value.query,
      limit: limits.routedToolsDefault,
    });
    const tools = found.map((tool) => this.described(context, tool));
    const result = {
      tools,
      notice:
        tools.length > 0
          ? 'Call one with call_tool.'
          : 'Nothing fits. Try other words once, or tell the user.',
    };
    return { ...asText(writeJson(result)), structuredContent: result };
  }

  private described(context: CallContext, tool: OfferedTool): object {
    const snapshot = this.snapshots.current;
    const served = snapshot.tools.get(tool.name)?.versions.get(tool.version)?.served;
    return asMcpTool(tool, served && planOf(snapshot, context.caller, context, served).effect);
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
