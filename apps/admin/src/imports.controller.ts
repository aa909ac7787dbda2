import { Body, Controller, Post, Query, Req, Res } from '@nestjs/common';
import { ApiBody, ApiTags } from '@nestjs/swagger';
import type { FastifyReply, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { Pipeline } from '#calls';
import { actorOf } from '#access';
import { wordCause } from '#connectors';
import {
  handshakeSchema,
  importQuery,
  importReportSchema,
  importRequest,
  noFields,
  parseRequest,
  type Handshake,
  type ImportQuery,
  type ImportReport,
  type ImportRequest,
} from '#contracts';
import { callerOf, disconnection, jsonSchemaOf, Name, orThrow, readBody, Route } from '#edge';
import { importTools } from '#imports';
import { fail, limits } from '#kernel';
import { Platform } from '#platform';
import { SnapshotSync } from '#snapshot';
import { changes, Editor } from './editor.js';
import { say } from './sentences.js';

@ApiTags('Registry')
@Controller('api/upstreams/:name')
export class ImportsController {
  constructor(
    private readonly platform: Platform,
    private readonly snapshots: SnapshotSync,
    private readonly pipeline: Pipeline,
    private readonly editor: Editor,
  ) {}

  @Post('import')
  @Route({
    access: changes,
    summary: "Make tools from an OpenAPI document, or from an MCP server's list",
    returns: importReportSchema,
    bodyBytesMax: limits.importBytesMax,
  })
  @ApiBody({ schema: jsonSchemaOf(importRequest) })
  import(
    @Req() http: FastifyRequest,
    @Res({ passthrough: true }) reply: FastifyReply,
    @Name() name: string,
    @Query({ schema: importQuery }) query: ImportQuery,
  ): Promise<ImportReport> {
    const request = orThrow(parseRequest(importRequest, orThrow(readBody(http.body, { lastKeyWins: true }))));
    return this.run(http, reply, name, { ...request, dryRun: request.dryRun || query.dryRun });
  }

  @Post('check')
  @Route({
    access: changes,
    summary:
      "Make a handshake with it. An MCP server's tools are checked too, and what is new or changed is held",
    returns: z.union([importReportSchema, handshakeSchema]),
  })
  async check(
    @Req() http: FastifyRequest,
    @Res({ passthrough: true }) reply: FastifyReply,
    @Name() name: string,
    @Body({ schema: noFields }) _body: object,
  ): Promise<ImportReport | Handshake> {
    await this.snapshots.refresh();
    const client = this.snapshots.current.upstreams.get(name)?.client;
    // Without a client, the import says why there is none.
    if (!client || client.listTools) return this.run(http, reply, name);
    const made = await client.handshake(this.pipeline.outbound, disconnection(reply));
    return made.ok
      ? { upstream: name, ...say('handshake_made', { name }) }
      : orThrow(fail('upstream_error', say('handshake_failed', { name, cause: wordCause(made.error) })));
  }

  private async run(
    http: FastifyRequest,
    reply: FastifyReply,
    name: string,
    request?: ImportRequest,
  ): Promise<ImportReport> {
    const { platform, snapshots, pipeline } = this;
    const importer = {
      platform,
      snapshots,
      outbound: pipeline.outbound,
      actor: actorOf(callerOf(http)),
      signal: disconnection(reply),
    };
    return this.editor.served(await importTools(importer, name, request));
  }
}
