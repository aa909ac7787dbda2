import { checkArguments, Parameters, readArguments } from '#arguments';
import type { ModelTool } from '#connectors';
import { err, ok, withoutWording, type JsonObject, type Result } from '#kernel';

/** A tool that the gateway answers by itself. Its arguments are repaired and checked like any tool's. */
export class OwnTool<Arguments> implements ModelTool {
  readonly #parameters: Parameters;

  constructor(
    readonly name: string,
    readonly description: string,
    readonly parameters: JsonObject,
  ) {
    this.#parameters = new Parameters(parameters);
  }

  read(text: string): Result<Arguments> {
    const read = readArguments(text);
    if (!read.ok) return err(withoutWording(read.error));
    const { value, failure } = checkArguments(read.value, this.#parameters);
    return failure ? err(withoutWording(failure)) : ok(value as Arguments);
  }
}

export const searchTools = new OwnTool<{ query: string }>(
  'search_tools',
  'Finds more tools by what they do. Use it when none of the tools that you know fits the request, before saying that it cannot be done.',
  {
    type: 'object',
    properties: {
      query: {
        type: 'string',
        minLength: 1,
        description: 'A few words for the action and its object, such as "refund an order".',
      },
    },
    required: ['query'],
  },
);
