import type { HttpBinding } from '#contracts';
import {
  err,
  foldCase,
  isNumber,
  limits,
  member,
  ok,
  problemAt,
  writeJson,
  type Json,
  type JsonObject,
  type Problem,
  type Result,
} from '#kernel';
import { fillTemplate, isDotSegment, placeholdersOf } from './path-template.js';

export interface HttpRequest {
  /** The path with its query. */
  readonly target: string;
  readonly body?: string;
}

const asText = (value: Json): string => (typeof value === 'string' ? value : writeJson(value));

const usesQuery = ({ method }: HttpBinding): boolean => ['GET', 'HEAD', 'DELETE'].includes(method);

/** A query has no way to say "an empty list", so to the upstream that argument is missing. */
export function asUpstreamSees(binding: HttpBinding | undefined, args: JsonObject): JsonObject {
  if (!binding || !usesQuery(binding)) return args;
  return Object.fromEntries(
    Object.entries(args).filter(([, value]) => !Array.isArray(value) || value.length > 0),
  );
}

export function buildRequest(
  basePath: string,
  binding: HttpBinding,
  args: JsonObject,
): Result<HttpRequest, Problem[]> {
  const problems: Problem[] = [];
  const refuse = (name: string, message: string): string => {
    problems.push(problemAt([name], message));
    return '';
  };
  const encode = (name: string, text: string): string =>
    text.isWellFormed()
      ? encodeURIComponent(text)
      : refuse(name, 'holds a lone surrogate, which a URL cannot carry');

  const [pathTemplate = '', ...queryTemplate] = binding.path.split('?');
  const path = fillTemplate(pathTemplate, (name) => {
    const fault = faultInSegment(member(args, name));
    return fault ? refuse(name, fault) : encode(name, asText(member(args, name) ?? ''));
  });
  // Each value can be harmless where two side by side are not.
  if (problems.length === 0 && path.split('/').some(isDotSegment)) {
    refuse(placeholdersOf(pathTemplate)[0] ?? '', 'must not make a . or .. segment in the path');
  }
  const fixedQuery = fillTemplate(queryTemplate.join('?'), (name) =>
    encode(name, asText(member(args, name) ?? '')),
  );

  const used = new Set(placeholdersOf(binding.path));
  const rest = Object.entries(args).filter(([name]) => !used.has(name));
  const inQuery = usesQuery(binding);
  const fixedNames = new Set([...new URLSearchParams(fixedQuery).keys()].map(foldCase));
  const pairs = (inQuery ? rest : []).flatMap(([name, value]) => {
    if (fixedNames.has(foldCase(name))) return [refuse(name, 'is fixed by the tool; leave it out')];
    const items = Array.isArray(value) ? value : value === null ? [] : [value];
    const key = encode(name, name);
    // Stop early: a long name before each of many items multiplies.
    if (key.length * items.length > limits.urlCharsMax) return [refuse(name, tooLong)];
    return items.map((item) => `${key}=${encode(name, asText(item))}`);
  });

  const query = [fixedQuery, ...pairs].filter(Boolean).join('&');
  const target = ((path ? basePath.replace(/\/$/, '') : basePath) + path || '/') + (query && `?${query}`);
  if (target.length > limits.urlCharsMax)
    refuse(
      longestOf(args, (name) => inQuery || used.has(name)),
      tooLong,
    );
  if (problems.length > 0) return err(problems);
  return ok({ target, body: inQuery ? undefined : writeJson(Object.fromEntries(rest)) });
}

const tooLong = `is too long: it goes into a URL of at most ${limits.urlCharsMax} characters`;

function faultInSegment(value: Json | undefined): string | undefined {
  if (value === undefined || value === null) return 'is required, since it is part of the path';
  if (typeof value === 'object' && !isNumber(value))
    return 'must be a string or a number, since it is part of the path';
  if (value === '') return 'must not be empty, since it is part of the path';
  // Encoding is not enough for "../": proxies such as nginx decode %2F before they resolve dots.
  if (
    asText(value)
      .split(/[/\\]/)
      .some((part) => part === '.' || part === '..')
  ) {
    return 'must not be . or .., or have one between slashes, since it is part of the path';
  }
  return undefined;
}

function longestOf(args: JsonObject, counts: (name: string) => boolean): string {
  const sizes = Object.entries(args).map(([name, value]) => ({
    name,
    size: counts(name) ? asText(value).length : 0,
  }));
  return sizes.sort((a, b) => b.size - a.size)[0]?.name ?? '';
}
