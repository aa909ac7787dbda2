import { z } from 'zod';
import { limits } from '#kernel';
import { conditionsSchema } from './conditions.js';
import { listOf, nameSchema, shortText } from './parts.js';
import { say } from './sentences.js';
import { headerName } from './upstream.js';

/** OpenAPI's, and Swagger's tabs. */
export const styleSchema = z.enum([
  'form',
  'simple',
  'label',
  'matrix',
  'spaceDelimited',
  'pipeDelimited',
  'tabDelimited',
  'deepObject',
]);

const spelling = {
  style: styleSchema.optional(),
  explode: z.boolean().optional(),
  json: z.boolean().optional().describe('The value is sent as JSON text.'),
};

const paramSchema = z.strictObject({
  in: z.enum(['path', 'query', 'header', 'cookie']),
  name: shortText.min(1).optional().describe("On the wire, where that is not the argument's name."),
  ...spelling,
  allowSlashes: z
    .boolean()
    .optional()
    .describe('In the path: a / in the value is sent as it is, and not as %2F.'),
  otherPaths: listOf(shortText, limits.longListItemsMax)
    .optional()
    .describe(
      'The paths that the values in the path must not lead to. * is part of a segment, and ** several.',
    ),
});
export type Param = z.output<typeof paramSchema>;

const mediaType = shortText.regex(/^[\w.+-]+\/[\w.+-]+(;[ -~]*)?$/, say('bad_media_type').message);

const fieldSchema = z.strictObject({ ...spelling, file: z.boolean().optional(), type: mediaType.optional() });
export type BodyField = z.output<typeof fieldSchema>;

const bodySchema = z.strictObject({ type: mediaType, fields: z.record(z.string(), fieldSchema).optional() });
export type BodyBinding = z.output<typeof bodySchema>;

const pollSchema = z.strictObject({
  doneWhen: conditionsSchema.describe('The first reply that surely meets these is the result.'),
  failsWhen: conditionsSchema.optional(),
  url: shortText
    .min(1)
    .optional()
    .describe("The dotted path of the job's URL in the 202's body. The default is its Location."),
  everyMs: z.int().min(limits.pollMsMin).max(limits.pollMsMax).optional(),
});
export type Poll = z.output<typeof pollSchema>;

const httpBinding = z
  .strictObject({
    upstream: nameSchema,
    method: z
      .string()
      .toUpperCase()
      .pipe(z.enum(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'])),
    path: shortText.describe("Appended to the upstream's URL. {name} takes one percent-encoded argument."),
    params: z
      .record(z.string(), paramSchema)
      .optional()
      .describe('Where each argument goes. With it, no other is sent.'),
    body: bodySchema.optional().describe('With params: how the argument named body is sent.'),
    poll: pollSchema.optional().describe('For a queued tool: how to follow a 202 to the end of its job.'),
  })
  .superRefine(({ params, body }, context) => {
    if (body && !params)
      context.addIssue({ code: 'custom', path: ['body'], message: say('body_needs_params').message });
    for (const [argument, { in: place, name = argument }] of Object.entries(params ?? {})) {
      const [issue] =
        (place === 'header' || place === 'cookie' ? headerName.safeParse(name).error?.issues : []) ?? [];
      if (issue) context.addIssue({ code: 'custom', path: ['params', argument], message: issue.message });
    }
  });
export type HttpBinding = z.output<typeof httpBinding>;

const mcpBinding = z.strictObject({
  upstream: nameSchema,
  tool: shortText.min(1).describe('Its name there.'),
});

/** A tool's binding is the field that is named for the kind of its upstream. */
export const bindingsSchema = z.object({ http: httpBinding, mcp: mcpBinding }).partial();
type Bindings = z.output<typeof bindingsSchema>;
export type Binding = NonNullable<Bindings[keyof Bindings]>;

export const bindingKinds = bindingsSchema.keyof().options;

export function bindingOf(tool: Bindings): { kind: keyof Bindings; binding: Binding } | undefined {
  for (const kind of bindingKinds) if (tool[kind]) return { kind, binding: tool[kind] };
  return undefined;
}

export const upstreamOf = (tool: Bindings): string | undefined => bindingOf(tool)?.binding.upstream;
