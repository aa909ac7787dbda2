import { Controller, Get, Post, Query, Req } from '@nestjs/common';
import { ApiBody, ApiConsumes, ApiTags } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import { Recorder } from '#audit';
import { decodeManifest, exportManifest, readManifest } from '#configuration';
import {
  applyQuery,
  applyReportSchema,
  manifestSchema,
  parseRequest,
  previewQuery,
  previewSchema,
  type Preview,
  type PreviewQuery,
  type ApplyQuery,
  type ApplyReport,
  type Manifest,
} from '#contracts';
import { callerOf, jsonSchemaOf, orThrow, Route } from '#edge';
import { limits } from '#kernel';
import { Platform } from '#platform';
import { previewManifest } from '#preview';
import { SnapshotSync } from '#snapshot';
import { changes, Editor, reads } from './editor.js';
import { searcherOf } from './searcher.js';

const manifestBody = jsonSchemaOf(manifestSchema);

async function manifestIn(request: FastifyRequest): Promise<Manifest> {
  const text = orThrow(decodeManifest(request.body as Buffer | undefined));
  const format = (['json', 'yaml'] as const).find((name) => request.headers['content-type']?.includes(name));
  return orThrow(parseRequest(manifestSchema, orThrow(await readManifest(text, format))));
}

@ApiTags('Manifest')
@Controller('api')
export class ManifestController {
  constructor(
    private readonly platform: Platform,
    private readonly snapshots: SnapshotSync,
    private readonly editor: Editor,
    private readonly recorder: Recorder,
  ) {}

  @Post('apply')
  @Route({
    access: changes,
    summary: 'Create or update what a manifest names, all or nothing',
    returns: applyReportSchema,
    bodyBytesMax: limits.manifestBytesMax,
  })
  @ApiConsumes('application/json', 'application/yaml')
  @ApiBody({ schema: manifestBody })
  async apply(
    @Req() request: FastifyRequest,
    @Query({ schema: applyQuery }) query: ApplyQuery,
  ): Promise<ApplyReport> {
    return this.editor.apply(callerOf(request), await manifestIn(request), query);
  }

  @Post('preview')
  @Route({
    access: reads,
    summary: 'Recorded calls that a manifest would decide differently',
    returns: previewSchema,
    bodyBytesMax: limits.manifestBytesMax,
  })
  @ApiConsumes('application/json', 'application/yaml')
  @ApiBody({ schema: manifestBody })
  async preview(
    @Req() request: FastifyRequest,
    @Query({ schema: previewQuery }) query: PreviewQuery,
  ): Promise<Preview> {
    const manifest = await manifestIn(request);
    const reader = searcherOf(callerOf(request));
    const seesPayloads = reader.payloads === 'all';
    // Its answer depends on the arguments, and so tells of them.
    if (seesPayloads) orThrow(await this.recorder.recordReading({ reader, kind: 'preview', filters: query }));
    await this.snapshots.refresh();
    return orThrow(
      await previewManifest(this.platform, this.snapshots.current, manifest, query, seesPayloads),
    );
  }

  @Get('manifest')
  @Route({
    access: reads,
    summary: "The configuration as a manifest, with each tool's stable version and no secrets",
    returns: manifestSchema,
  })
  export(): Promise<Manifest> {
    return exportManifest(this.platform.prisma);
  }
}
