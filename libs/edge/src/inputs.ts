import { Param, type ArgumentMetadata, type PipeTransform } from '@nestjs/common';
import type { z } from 'zod';
import {
  chatRequest,
  explainRequest,
  invokeRequest,
  nameSchema,
  parseRequest,
  toolCallsRequest,
} from '#contracts';
import { decodeText, fail, limits, readJson, type Json, type ReadOptions, type Result } from '#kernel';
import { orThrow } from './failures.js';
import { say } from './sentences.js';

const theBody = say('the_body');

/** Whatever the content type says: `curl -d` labels JSON as a form. */
export function readBody(bytes: unknown, options?: ReadOptions): Result<Json> {
  const text = decodeText(bytes as Buffer | undefined, theBody);
  if (!text.ok) return text;
  const read = readJson(text.value || '{}', options);
  return read.ok ? read : fail('invalid_request', say('body_not_json', { fault: read.error.sentence }));
}

const readOptions = new Map<unknown, ReadOptions>([
  // A call's arguments are parsed once, by the pipeline. In any other body, `arguments` is a name like the rest.
  ...[invokeRequest, toolCallsRequest, explainRequest].map(
    (body) => [body, { sourceOf: 'arguments' }] as const,
  ),
  [chatRequest, { valuesMax: limits.chatValuesMax }],
]);

/** What `@Body` gives. The busiest route asks for it here, since Nest's pipes cost it a twentieth of a call. */
export const bodyAs = <T>(contract: z.ZodType<T>, bytes: unknown): T =>
  orThrow(parseRequest(contract, orThrow(readBody(bytes, readOptions.get(contract)))));

/** In place of Nest's own pipe, which deletes keys named `constructor` or `prototype` from users' data. */
export class ContractPipe implements PipeTransform {
  transform(value: unknown, { type, schema }: ArgumentMetadata): unknown {
    if (!schema) return value;
    const contract = schema as z.ZodType;
    return type === 'body' ? bodyAs(contract, value) : orThrow(parseRequest(contract, value));
  }
}

/** The `:name` in a route's path. */
export const Name = (): ParameterDecorator => Param('name', { schema: nameSchema });
