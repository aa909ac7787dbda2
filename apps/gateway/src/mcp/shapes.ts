import { textForModel } from '#calls';
import { isOpen, type Effect, type Invocation, type OfferedTool } from '#contracts';
import { isObject, mapMembers, withoutWording, writeJson, type Failure, type JsonObject } from '#kernel';

export function asMcpTool(
  { name, description, parameters }: Pick<OfferedTool, 'name' | 'description' | 'parameters'>,
  effect?: Effect,
): object {
  // Clients refuse a whole list over a root of another type, or a property whose schema is a boolean.
  const inputSchema: JsonObject = { ...parameters, type: 'object' };
  if (isObject(parameters.properties))
    inputSchema.properties = mapMembers(parameters.properties, (schema) =>
      schema === true ? {} : schema || { not: {} },
    );
  const annotations = effect && { readOnlyHint: effect === 'read', idempotentHint: effect !== 'write' };
  return { name, description, inputSchema, annotations };
}

export const asText = (text: string, isError?: true): object => ({
  content: [{ type: 'text', text }],
  isError,
});

export const asRefusal = (error: Failure): object =>
  asText(writeJson({ status: 'refused', error: withoutWording(error) }), true);

export function asMcpResult(invocation: Invocation): object {
  const { id, status, result, content, truncated } = invocation;
  const _meta = { 'toolgate/invocationId': id };
  if (isOpen(status)) {
    const notice =
      status === 'awaiting_approval'
        ? 'The call has not run: it waits for a person to approve it. Tell the user so. Do not call the tool again: get_invocation with this id fetches the result.'
        : `${invocation.notice ?? 'The call is still running. Do not call the tool again:'} get_invocation with this id fetches the result.`;
    return { ...asText(writeJson({ status, id, notice })), structuredContent: { status, id }, _meta };
  }
  if (status !== 'succeeded') {
    const media = content?.filter(({ type }) => type !== 'text') ?? [];
    return { content: [{ type: 'text', text: textForModel(invocation) }, ...media], isError: true, _meta };
  }
  if (result === undefined)
    return { ...asText(writeJson({ status, id, notice: 'Its result is no longer kept.' })), _meta };
  const notices = invocation.notice ? [{ type: 'text', text: invocation.notice }] : [];
  return {
    content: content ? [...notices, ...content] : [{ type: 'text', text: textForModel(invocation) }],
    // A client may show the model only this, which has no room for a warning.
    structuredContent: isObject(result) && !invocation.notice && !truncated ? result : undefined,
    _meta,
  };
}
