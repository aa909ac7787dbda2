import { z } from 'zod';
import { argumentsText } from './gateway-api.js';
import {
  failureSchema,
  jsonObject,
  nameSchema,
  problemSchema,
  queryFlag,
  shortText,
  versionNumber,
  wordingSchema,
} from './parts.js';
import { changeSchema, decidingRuleSchema, reasonSchema, repairSchema } from './records.js';
import { decisionSchema } from './insight.js';
import { armSchema, rolloutViewSchema } from './rollout.js';
import { seenQuery } from './seen.js';
import { instant } from './times.js';
import { definitionSchema, effectSchema, lostEditSchema, toolSettingsSchema } from './tool.js';

export const noFields = z.strictObject({});

export const applyQuery = z.strictObject({
  dryRun: queryFlag.describe('Only report.'),
  prune: queryFlag.describe('Also retire what the manifest omits, in the sections that it has.'),
  again: queryFlag.describe('Make a new version even of a definition that was rolled back.'),
  ifRevision: z.coerce
    .number()
    .int()
    .min(0)
    .optional()
    .describe('Only if nothing has changed since this revision.'),
  ifUnchangedSince: seenQuery.shape.ifUnchangedSince.describe(
    'Only if nothing that the manifest names has changed since this revision.',
  ),
});
export type ApplyQuery = z.output<typeof applyQuery>;

export const changeReportSchema = z.object({
  revision: z.int(),
  changes: z.array(
    changeSchema.omit({ before: true, after: true }).extend({ fields: z.array(z.string()).optional() }),
  ),
  warnings: z.array(problemSchema),
});
export type ChangeReport = z.output<typeof changeReportSchema>;

const driftSchema = z.object({
  tool: z.string(),
  served: z.int().nullable().describe('The stable version.'),
  version: z.int().describe("The version that has the manifest's definition."),
  kind: z
    .enum(['held', 'reverted', 'rolling_out', 'rolled_back'])
    .describe('reverted: it is held, and equals a superseded version.'),
  reason: z.string(),
  wording: wordingSchema.optional(),
});
export type Drift = z.output<typeof driftSchema>;

export const applyReportSchema = changeReportSchema.extend({
  drift: z.array(driftSchema).describe("The named tools whose served version is not the manifest's."),
});
export type ApplyReport = z.output<typeof applyReportSchema>;

export const restoreRequest = z.strictObject({ release: z.enum(['now', 'hold']).default('hold') });
export type RestoreRequest = z.output<typeof restoreRequest>;

export const decisionRequest = z.strictObject({ reason: shortText.optional() });
export type DecisionRequest = z.output<typeof decisionRequest>;

export const releaseRequest = z.strictObject({ version: versionNumber });
export type ReleaseRequest = z.output<typeof releaseRequest>;

const versionStateSchema = z.enum(['held', 'candidate', 'stable', 'superseded', 'rolled_back', 'retired']);
export type VersionState = z.output<typeof versionStateSchema>;

/** The newest version that serves or waits to, and so never one that was rolled back. Edits and imports start from it. */
export const workingVersionOf = <T extends { state: VersionState }>(versions: readonly T[]): T | undefined =>
  versions.findLast(({ state }) => state === 'held' || state === 'candidate' || state === 'stable');

const versionViewSchema = definitionSchema.extend({
  version: z.int(),
  state: versionStateSchema,
  nextStates: z.array(versionStateSchema).readonly(),
  createdAt: z.iso.datetime(),
  createdBy: z.string(),
  importedEffect: effectSchema
    .optional()
    .describe("Set where the effect follows an MCP server's hints, and not an admin."),
  lostEdits: z
    .array(lostEditSchema)
    .optional()
    .describe('Edits that an import could not carry over. They block the release.'),
});

export const toolViewSchema = toolSettingsSchema.extend({
  name: z.string(),
  retired: z.boolean(),
  vanished: z.literal(true).optional().describe('Its upstream no longer lists it.'),
  stable: z.int().nullable(),
  restores: z
    .int()
    .optional()
    .describe('Of a retired tool, read by its name: the version that a restore brings back.'),
  versions: z.array(versionViewSchema),
  rollout: rolloutViewSchema.nullable(),
});
export type ToolView = z.output<typeof toolViewSchema>;

export const newKeyRequest = z.strictObject({
  label: shortText.optional(),
  expiresAt: instant.refine((time) => time.getTime() > Date.now(), 'must be in the future').nullish(),
});
export type NewKeyRequest = z.output<typeof newKeyRequest>;

export const keyViewSchema = z.object({
  id: z.string(),
  principal: z.string(),
  label: z.string().nullable(),
  createdAt: z.iso.datetime(),
  expiresAt: z.iso.datetime().nullable(),
  revokedAt: z.iso.datetime().nullable(),
  lastOwnerKey: z.literal(true).optional().describe('In a list: no owner has another key that works.'),
});
export type KeyView = z.output<typeof keyViewSchema>;

export const newKeySchema = keyViewSchema.extend({ key: z.string().describe('Shown once.') });
export type NewKey = z.output<typeof newKeySchema>;

export const explainRequest = z
  .strictObject({
    principal: nameSchema.optional(),
    claims: jsonObject.optional().describe('In place of principal: those of an SSO token.'),
    tool: shortText,
    arguments: argumentsText
      .unwrap()
      .optional()
      .meta(argumentsText.meta() ?? {}),
    endUser: shortText.optional(),
    version: versionNumber.optional(),
  })
  .refine(({ principal, claims }) => !principal !== !claims, {
    path: ['principal'],
    error: 'is required, or claims in its place',
  });
export type ExplainRequest = z.output<typeof explainRequest>;

export const explanationSchema = z.object({
  roles: z.array(z.string()),
  decision: decisionSchema,
  reason: reasonSchema,
  rule: decidingRuleSchema.nullable(),
  version: z.int().nullable(),
  arm: armSchema.nullable(),
  revision: z.int(),
  repairs: z.array(repairSchema),
  refusal: failureSchema.optional().describe('The error that the caller would get.'),
});
export type Explanation = z.output<typeof explanationSchema>;
