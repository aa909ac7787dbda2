import { Controller, Get, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import { z } from 'zod';
import { checkAskIsReached } from '#access';
import { listGrants } from '#calls';
import { sections } from '#configuration';
import {
  attentionSchema,
  grantSchema,
  grantsQuery,
  namesQuery,
  type NamesQuery,
  pageSchema,
  problemSchema,
  ssoMappingEntrySchema,
  type Attention,
  type Grant,
  type GrantsQuery,
  type Page,
  type SsoMappingEntry,
} from '#contracts';
import { Name, orThrow, Route } from '#edge';
import { Findings, limits, paced, type Problem } from '#kernel';
import { Platform } from '#platform';
import { countAwaitingApproval, slowQueues } from '#queue';
import { baseOf, defineTool, exportTool, getTool } from '#registry';
import { attentionOf } from '#releases';
import { SnapshotSync } from '#snapshot';
import { reads } from './editor.js';

@ApiTags('Overview')
@Controller('api')
export class OverviewController {
  constructor(
    private readonly platform: Platform,
    private readonly snapshots: SnapshotSync,
  ) {}

  @Get('attention')
  @Route({ access: reads, summary: 'What needs a person now', returns: attentionSchema })
  async attention(): Promise<Attention> {
    const { prisma } = this.platform;
    return {
      approvals: await countAwaitingApproval(prisma),
      queues: (await slowQueues(prisma)).slice(0, limits.attentionItemsMax),
      ...(await attentionOf(prisma)),
    };
  }

  @Get('grants')
  @Route({
    access: reads,
    summary: 'Who may use a tool, or which tools a principal may use',
    returns: pageSchema(grantSchema),
  })
  async grants(@Query({ schema: grantsQuery }) query: GrantsQuery): Promise<Page<Grant>> {
    return orThrow(await listGrants(this.snapshots.current, query));
  }

  @Get('names')
  @Route({
    access: reads,
    summary: 'A few names that hold a text, shortest first',
    returns: pageSchema(z.string()),
  })
  names(@Query({ schema: namesQuery }) { of, q = '' }: NamesQuery): Page<string> {
    const { tools, agents } = this.snapshots.current;
    const all =
      of === 'groups'
        ? new Set([...tools.values()].flatMap(({ group }) => group ?? []))
        : { tools, agents }[of].keys();
    const part = q.toLowerCase();
    const found = [...all].filter((name) => name.toLowerCase().includes(part));
    found.sort((a, b) => a.length - b.length || (a < b ? -1 : 1));
    return { items: found.slice(0, limits.suggestedNamesMax), nextCursor: null };
  }

  @Get('role-warnings')
  @Route({
    access: reads,
    summary: 'Each ask rule that no allow of its role reaches, at ROLE[INDEX]',
    returns: pageSchema(problemSchema),
  })
  async roleWarnings(): Promise<Page<Problem>> {
    const findings = new Findings();
    for (const { name, rules } of await sections.roles.load(this.platform.prisma))
      for await (const [index, rule] of paced(rules.entries()))
        checkAskIsReached(rule, rules, [name, index], this.snapshots.current.tools, findings);
    return { items: findings.warnings, nextCursor: null };
  }

  @Get('sso-mappings')
  @Route({ access: reads, summary: 'Every SSO mapping, by name', returns: pageSchema(ssoMappingEntrySchema) })
  async mappings(): Promise<Page<SsoMappingEntry>> {
    return { items: await sections.ssoMappings.load(this.platform.prisma), nextCursor: null };
  }

  @Get('tools/:name/warnings')
  @Route({
    access: reads,
    summary: "What in a tool's working version makes models choose or fill it in badly",
    returns: pageSchema(problemSchema),
  })
  async warnings(@Name() name: string): Promise<Page<Problem>> {
    const { prisma } = this.platform;
    const findings = new Findings();
    if (!orThrow(await getTool(prisma, name)).retired)
      defineTool(orThrow(await exportTool(prisma, name, baseOf)), [], findings);
    return { items: findings.warnings, nextCursor: null };
  }
}
