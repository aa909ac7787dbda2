import type { Effect, UpstreamView } from '#contracts';
import {
  cloneObject,
  isObject,
  limits,
  objectIn,
  shorten,
  textIn,
  type Json,
  type JsonObject,
} from '#kernel';
import { Unimportable, type Offer } from './offer.js';
import { say } from './sentences.js';

export function offersOfServer(tools: readonly Json[], upstream: UpstreamView): Offer[] {
  return tools.map((written, index) => {
    const { name, title, description, inputSchema = {}, annotations, execution } = objectIn(written);
    return {
      source: textIn(name) || `#${index + 1}`,
      names: [textIn(name)],
      isCalledByName: true,
      tags: [],
      convert() {
        if (!textIn(name)) throw new Unimportable(say('skipped_no_name'));
        if (!isObject(inputSchema)) throw new Unimportable(say('skipped_no_schema'));
        if (objectIn(execution).taskSupport === 'required') throw new Unimportable(say('skipped_task_only'));
        return {
          description: shorten(textIn(description) || textIn(title), limits.descriptionCharsMax),
          parameters: { type: 'object', ...cloneObject(inputSchema) },
          effect: upstream.trustAnnotations ? claimedEffect(objectIn(annotations)) : 'write',
          mcp: { upstream: upstream.name, tool: textIn(name) },
        };
      },
    };
  });
}

const claimedEffect = ({ readOnlyHint, idempotentHint }: JsonObject): Effect =>
  readOnlyHint === true ? 'read' : idempotentHint === true ? 'idempotent' : 'write';
