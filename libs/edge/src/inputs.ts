import { Param, type ArgumentMetadata, type PipeTransform } from '@nestjs/common';
import type { z } from 'zod';
import { nameSchema, parseRequest } from '#contracts';
import { decodeText, fail, readJson, type Json, type Result } from '#kernel';
import { orThrow } from './failures.js';

/** Whatever the content type says: `curl -d` labels JSON as a form. */
function readBody(bytes: Buffer | undefined): Result<Json> {
  const text = decodeText(bytes, 'The body');
  if (!text.ok) return text;
  const read = readJson(text.value || '{}', { sourceOf: 'arguments' });
  return read.ok ? read : fail('invalid_request', `The body is not valid JSON: ${read.error.message}.`);
}

/** In place of Nest's own pipe, which deletes keys named `constructor` or `prototype` from users' data. */
export class ContractPipe implements PipeTransform {
  transform(value: unknown, { type, schema }: ArgumentMetadata): unknown {
    if (!schema) return value;
    const input = type === 'body' ? orThrow(readBody(value as Buffer | undefined)) : value;
    return orThrow(parseRequest(schema as z.ZodType, input));
  }
}

/** The `:name` in a route's path. */
export const Name = (): ParameterDecorator => Param('name', { schema: nameSchema });
