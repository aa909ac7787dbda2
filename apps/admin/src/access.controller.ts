import { Body, Controller, Delete, Get, Inject, Param, Post, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { issueKey, listKeys, revokeKey } from '#access';
import { explain, Pipeline } from '#calls';
import { getEntry, listEntries, sections } from '#configuration';
import {
  changeReportSchema,
  explainRequest,
  explanationSchema,
  idPageQuery,
  keyViewSchema,
  newKeyRequest,
  newKeySchema,
  pageQuery,
  pageSchema,
  principalEntrySchema,
  roleEntrySchema,
  type ChangeReport,
  type ExplainRequest,
  type Explanation,
  type KeyView,
  type NewKey,
  type NewKeyRequest,
  type Page,
  type PageQuery,
  type PrincipalEntry,
  type RoleEntry,
  revokeQuery,
  seenQuery,
  type RevokeQuery,
  type SeenQuery,
} from '#contracts';
import { Authenticated, Name, orThrow, Route, settingsToken } from '#edge';
import { limits } from '#kernel';
import { Platform, type Settings } from '#platform';
import { SnapshotSync, type Caller } from '#snapshot';
import { changes, Editor, reads, seen } from './editor.js';

@ApiTags('Access')
@Controller('api')
export class AccessController {
  constructor(
    @Inject(settingsToken) private readonly settings: Settings,
    private readonly platform: Platform,
    private readonly snapshots: SnapshotSync,
    private readonly pipeline: Pipeline,
    private readonly editor: Editor,
  ) {}

  @Get('roles')
  @Route({ access: reads, summary: 'Roles with their rules, by name', returns: pageSchema(roleEntrySchema) })
  listRoles(@Query({ schema: pageQuery }) query: PageQuery): Promise<Page<RoleEntry>> {
    return listEntries(this.platform.prisma, sections.roles, query);
  }

  @Get('roles/:name')
  @Route({ access: reads, summary: 'A role with its rules', returns: roleEntrySchema })
  async getRole(@Name() name: string): Promise<RoleEntry> {
    return orThrow(await getEntry(this.platform.prisma, sections.roles, name));
  }

  @Delete('roles/:name')
  @Route({ access: changes, summary: 'Retire a role that nobody holds', returns: changeReportSchema })
  retireRole(
    @Authenticated() caller: Caller,
    @Name() name: string,
    @Query({ schema: seenQuery }) query: SeenQuery,
  ): Promise<ChangeReport> {
    return this.editor.retire(caller, 'roles', name, query);
  }

  @Get('principals')
  @Route({ access: reads, summary: 'Principals, by name', returns: pageSchema(principalEntrySchema) })
  listPrincipals(@Query({ schema: pageQuery }) query: PageQuery): Promise<Page<PrincipalEntry>> {
    return listEntries(this.platform.prisma, sections.principals, query);
  }

  @Get('principals/:name')
  @Route({
    access: reads,
    summary: 'A principal with its roles and attributes',
    returns: principalEntrySchema,
  })
  async getPrincipal(@Name() name: string): Promise<PrincipalEntry> {
    return orThrow(await getEntry(this.platform.prisma, sections.principals, name));
  }

  @Delete('principals/:name')
  @Route({
    access: changes,
    summary: 'Retire a principal, and revoke its keys for good',
    returns: changeReportSchema,
  })
  retirePrincipal(
    @Authenticated() caller: Caller,
    @Name() name: string,
    @Query({ schema: seenQuery }) query: SeenQuery,
  ): Promise<ChangeReport> {
    return this.editor.retire(caller, 'principals', name, query);
  }

  @Get('principals/:name/keys')
  @Route({
    access: reads,
    summary: "A principal's keys, without their secrets",
    returns: pageSchema(keyViewSchema),
  })
  async listKeys(
    @Name() name: string,
    @Query({ schema: idPageQuery }) query: PageQuery,
  ): Promise<Page<KeyView>> {
    return orThrow(await listKeys(this.platform.prisma, name, query));
  }

  @Post('principals/:name/keys')
  @Route({ access: changes, summary: 'Issue a key, which is shown once', returns: newKeySchema })
  async issueKey(
    @Authenticated() caller: Caller,
    @Name() name: string,
    @Body({ schema: newKeyRequest }) body: NewKeyRequest,
    @Query({ schema: seenQuery }) query: SeenQuery,
  ): Promise<NewKey> {
    return (await this.editor.commit(caller, (edit) => issueKey(edit, name, body), seen('key', name, query)))
      .value;
  }

  @Delete('keys/:id')
  @Route({ access: changes, summary: 'Revoke a key', returns: keyViewSchema })
  async revokeKey(
    @Authenticated() caller: Caller,
    @Param('id') id: string,
    @Query({ schema: revokeQuery }) { unlessLast }: RevokeQuery,
  ): Promise<KeyView> {
    return (await this.editor.commit(caller, (edit) => revokeKey(edit, id, unlessLast))).value;
  }

  @Delete('sso-mappings/:name')
  @Route({ access: changes, summary: 'Retire an SSO mapping', returns: changeReportSchema })
  retireMapping(
    @Authenticated() caller: Caller,
    @Name() name: string,
    @Query({ schema: seenQuery }) query: SeenQuery,
  ): Promise<ChangeReport> {
    return this.editor.retire(caller, 'ssoMappings', name, query);
  }

  @Post('explain')
  @Route({
    access: reads,
    summary: 'What a call would be told, without running it',
    returns: explanationSchema,
    bodyBytesMax: limits.callBodyBytesMax,
  })
  explain(@Body({ schema: explainRequest }) body: ExplainRequest): Explanation {
    return orThrow(
      explain(this.snapshots.current, this.pipeline.outbound, body, this.settings.oidc?.subjectClaim),
    );
  }
}
