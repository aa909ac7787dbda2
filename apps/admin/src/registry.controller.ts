import { Body, Controller, Delete, Get, Param, Post, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { restoreTool } from '#configuration';
import {
  changeReportSchema,
  noFields,
  pageQuery,
  pageSchema,
  releaseRequest,
  restoreRequest,
  toolSearchQuery,
  toolViewSchema,
  upstreamViewSchema,
  queryVersion,
  type ChangeReport,
  type Page,
  type PageQuery,
  type ReleaseRequest,
  type RestoreRequest,
  type ToolSearchQuery,
  type ToolView,
  type UpstreamView,
  seenQuery,
  type SeenQuery,
} from '#contracts';
import { Authenticated, Name, orThrow, Route } from '#edge';
import { Platform, readConsistently } from '#platform';
import {
  dropLostEdits,
  getTool,
  getUpstream,
  listTools,
  listUpstreams,
  retireVersion,
  setEnabled,
} from '#registry';
import { releaseDirectly, withRollouts } from '#releases';
import type { Caller } from '#snapshot';
import { changes, Editor, reads, seen } from './editor.js';

const change = { access: changes, returns: changeReportSchema };

@ApiTags('Registry')
@Controller('api')
export class RegistryController {
  constructor(
    private readonly platform: Platform,
    private readonly editor: Editor,
  ) {}

  @Get('tools')
  @Route({
    access: reads,
    summary: 'Tools with their versions, by name',
    returns: pageSchema(toolViewSchema),
  })
  listTools(@Query({ schema: toolSearchQuery }) query: ToolSearchQuery): Promise<Page<ToolView>> {
    return readConsistently(this.platform.prisma, async (db) => {
      const page = await listTools(db, query);
      return { ...page, items: await withRollouts(db, page.items) };
    });
  }

  @Get('tools/:name')
  @Route({ access: reads, summary: 'A tool with its versions', returns: toolViewSchema })
  getTool(@Name() name: string): Promise<ToolView | undefined> {
    return readConsistently(
      this.platform.prisma,
      async (db) => (await withRollouts(db, [orThrow(await getTool(db, name))]))[0],
    );
  }

  @Post('tools/:name/release')
  @Route({ ...change, summary: 'Serve a version to everyone: a direct release, or a rollback' })
  release(
    @Authenticated() caller: Caller,
    @Name() name: string,
    @Body({ schema: releaseRequest }) body: ReleaseRequest,
    @Query({ schema: seenQuery }) query: SeenQuery,
  ): Promise<ChangeReport> {
    return this.editor.report(
      caller,
      (edit) => releaseDirectly(edit, name, body.version),
      seen('tool', name, query),
    );
  }

  @Post('tools/:name/disable')
  @Route({ ...change, summary: 'Stop listing and running a tool' })
  disable(
    @Authenticated() caller: Caller,
    @Name() name: string,
    @Body({ schema: noFields }) _body: object,
  ): Promise<ChangeReport> {
    return this.editor.report(caller, (edit) => setEnabled(edit, name, false));
  }

  @Post('tools/:name/enable')
  @Route({ ...change, summary: 'Serve a disabled tool again' })
  enable(
    @Authenticated() caller: Caller,
    @Name() name: string,
    @Body({ schema: noFields }) _body: object,
    @Query({ schema: seenQuery }) query: SeenQuery,
  ): Promise<ChangeReport> {
    return this.editor.report(caller, (edit) => setEnabled(edit, name, true), seen('tool', name, query));
  }

  @Delete('tools/:name')
  @Route({ ...change, summary: 'Retire a tool and all its versions' })
  retireTool(
    @Authenticated() caller: Caller,
    @Name() name: string,
    @Query({ schema: seenQuery }) query: SeenQuery,
  ): Promise<ChangeReport> {
    return this.editor.retire(caller, 'tools', name, query);
  }

  @Post('tools/:name/restore')
  @Route({ ...change, summary: 'Bring a retired tool back, as a new version of what it last served' })
  restore(
    @Authenticated() caller: Caller,
    @Name() name: string,
    @Body({ schema: restoreRequest }) body: RestoreRequest,
    @Query({ schema: seenQuery }) query: SeenQuery,
  ): Promise<ChangeReport> {
    return this.editor.report(caller, (edit) => restoreTool(edit, name, body), seen('tool', name, query));
  }

  @Delete('tools/:name/versions/:version')
  @Route({ ...change, summary: 'Retire one version, so that it can be neither pinned nor released' })
  retireVersion(
    @Authenticated() caller: Caller,
    @Name() name: string,
    @Param('version', { schema: queryVersion }) version: number,
    @Query({ schema: seenQuery }) query: SeenQuery,
  ): Promise<ChangeReport> {
    return this.editor.report(
      caller,
      (edit) => retireVersion(edit, name, version),
      seen('tool', name, query),
    );
  }

  @Delete('tools/:name/versions/:version/lost-edits')
  @Route({ ...change, summary: 'Give up the edits that an import could not carry over to a version' })
  dropLostEdits(
    @Authenticated() caller: Caller,
    @Name() name: string,
    @Param('version', { schema: queryVersion }) version: number,
  ): Promise<ChangeReport> {
    return this.editor.report(caller, (edit) => dropLostEdits(edit, name, version));
  }

  @Get('upstreams')
  @Route({ access: reads, summary: 'Upstreams, by name', returns: pageSchema(upstreamViewSchema) })
  listUpstreams(@Query({ schema: pageQuery }) query: PageQuery): Promise<Page<UpstreamView>> {
    return listUpstreams(this.platform.prisma, query);
  }

  @Get('upstreams/:name')
  @Route({
    access: reads,
    summary: 'An upstream, with the names of its headers',
    returns: upstreamViewSchema,
  })
  async getUpstream(@Name() name: string): Promise<UpstreamView> {
    return orThrow(await getUpstream(this.platform.prisma, name));
  }

  @Delete('upstreams/:name')
  @Route({ ...change, summary: 'Retire an upstream that no tool uses, and forget its headers' })
  retireUpstream(
    @Authenticated() caller: Caller,
    @Name() name: string,
    @Query({ schema: seenQuery }) query: SeenQuery,
  ): Promise<ChangeReport> {
    return this.editor.retire(caller, 'upstreams', name, query);
  }
}
