import { Controller, Get, Post, Query, Req } from '@nestjs/common';
import { ApiBody, ApiConsumes, ApiTags, type SchemaObject } from '@nestjs/swagger';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { exportManifest, readManifest } from '#configuration';
import {
  applyQuery,
  changeReportSchema,
  manifestSchema,
  parseRequest,
  type ApplyQuery,
  type ChangeReport,
  type Manifest,
} from '#contracts';
import { callerOf, orThrow, Route } from '#edge';
import { decodeText, limits } from '#kernel';
import { Platform } from '#platform';
import { changes, Editor, reads } from './editor.js';

const { $schema: _, ...manifestBody } = z.toJSONSchema(manifestSchema, {
  io: 'input',
  unrepresentable: 'any',
});

@ApiTags('Manifest')
@Controller('api')
export class ManifestController {
  constructor(
    private readonly platform: Platform,
    private readonly editor: Editor,
  ) {}

  @Post('apply')
  @Route({
    access: changes,
    summary: 'Create or update what a manifest names, all or nothing',
    returns: changeReportSchema,
    bodyBytesMax: limits.manifestBytesMax,
  })
  @ApiConsumes('application/json', 'application/yaml')
  @ApiBody({ schema: manifestBody as SchemaObject })
  async apply(
    @Req() request: FastifyRequest,
    @Query({ schema: applyQuery }) query: ApplyQuery,
  ): Promise<ChangeReport> {
    const text = orThrow(decodeText(request.body as Buffer | undefined, 'The manifest'));
    const format = (['json', 'yaml'] as const).find((name) =>
      request.headers['content-type']?.includes(name),
    );
    const manifest = orThrow(parseRequest(manifestSchema, orThrow(await readManifest(text, format))));
    return this.editor.apply(callerOf(request), manifest, query);
  }

  @Get('manifest')
  @Route({
    access: reads,
    summary: "The configuration as a manifest, with each tool's newest version and no secrets",
    returns: manifestSchema,
  })
  export(): Promise<Manifest> {
    return exportManifest(this.platform.prisma);
  }
}
