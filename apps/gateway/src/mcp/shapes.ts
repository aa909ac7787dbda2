import { remarksOn, textForModel, withStructured } from '#calls';
import { isOpen, type Effect, type Invocation, type OfferedTool } from '#contracts';
import {
  isObject,
  mapMembers,
  readStored,
  withoutWording,
  writeJson,
  type Failure,
  type JsonObject,
} from '#kernel';

/** It has no `outputSchema`: a result can be cut, pending or carry remarks, and a client would then refuse it. */
export function asMcpTool(
  { name, description, parameters }: Pick<OfferedTool, 'name' | 'description' | 'parameters'>,
  effect?: Effect,
): object {
  const annotations = effect && { readOnlyHint: effect === 'read', idempotentHint: effect !== 'write' };
  return { name, description, inputSchema: parameters, annotations };
}

/** Even the official clients refuse a whole list over a root of another type, or a property whose schema is a boolean. */
export function asExactSchema(parameters: JsonObject): JsonObject {
  const schema: JsonObject = { ...parameters, type: 'object' };
  if (isObject(parameters.properties))
    schema.properties = mapMembers(parameters.properties, (property) =>
      property === true ? {} : property || { not: {} },
    );
  return schema;
}

const textBlock = (text: string): object => ({ type: 'text', text });

/** Some clients show a model only the text, and some only `structuredContent`, so both say everything. */
export const asData = (data: object, media: readonly object[] = []): object => ({
  content: [textBlock(writeJson(data)), ...media],
  structuredContent: data,
});

export const asRefusal = (error: Failure): object => ({
  ...asData({ status: 'refused', error: withoutWording(error) }),
  isError: true,
});

export function asMcpResult(invocation: Invocation): object {
  const { id, status, result, content } = invocation;
  const _meta = { 'toolgate/invocationId': id };
  if (isOpen(status)) {
    const notice =
      status === 'awaiting_approval'
        ? 'The call has not run: it waits for a person to approve it. Tell the user so. Do not call the tool again: get_invocation with this id fetches the result.'
        : `${invocation.notice ?? 'The call is still running. Do not call the tool again:'} get_invocation with this id fetches the result.`;
    return { ...asData({ status, id, notice }), _meta };
  }
  const media = content?.filter(({ type }) => type !== 'text') ?? [];
  if (status !== 'succeeded')
    return { ...asData(readStored<object>(textForModel(invocation)), media), isError: true, _meta };
  if (result === undefined)
    return { ...asData({ status, id, notice: 'Its result is no longer kept.' }), _meta };

  const remarks = remarksOn(invocation);
  // Beside the result's own members, so that a program finds those where it always does.
  const remarked = remarks && { ...(isObject(result) ? result : { result }), _toolgate: remarks };
  return {
    content: content
      ? [...blocksOf(remarks), ...withStructured(content, result, invocation.truncated)]
      : [textBlock(textForModel(invocation))],
    // Where the media is the result, it must not be passed over for this.
    structuredContent: isObject(result) ? (remarked ?? result) : media.length === 0 ? remarked : undefined,
    _meta,
  };
}

function blocksOf({ notice, ...facts }: { notice?: string } = {}): object[] {
  const written = writeJson(facts);
  return [...(notice ? [notice] : []), ...(written === '{}' ? [] : [written])].map(textBlock);
}
