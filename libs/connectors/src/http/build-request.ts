import type { Shape } from '#arguments';
import type { HttpBinding, Param } from '#contracts';
import {
  err,
  foldCase,
  isNumber,
  isObject,
  limits,
  member,
  ok,
  problemAt,
  writeJsonOnce,
  type Json,
  type JsonObject,
  type Problem,
  type Result,
} from '#kernel';
import { say } from '../sentences.js';
import { buildBody, isJsonType, writePairs, type BuiltBody } from './build-body.js';
import { findPathPattern } from './path-pattern.js';
import { fillTemplate, isDotSegment, placeholdersOf } from './path-template.js';
import {
  asText,
  percentEncode,
  spellAsPairs,
  spellAsText,
  Unspellable,
  withDoubtsShown,
  type Pair,
} from './styles.js';
import { WireNames, type WireField } from './wire-names.js';

export interface HttpRequest {
  /** The path with its query. */
  readonly target: string;
  readonly headers: Readonly<Record<string, string>>;
  readonly body?: string | Buffer;
}

const usesQuery = ({ method }: HttpBinding): boolean => ['GET', 'HEAD', 'DELETE'].includes(method);

/** Undefined for an argument that goes into the body. */
function paramOf(binding: HttpBinding, name: string, value: Json | undefined): Param | undefined {
  if (binding.params) return Object.hasOwn(binding.params, name) ? binding.params[name] : undefined;
  return usesQuery(binding) ? { in: 'query', json: isObject(value) } : undefined;
}

/** The arguments for rules to judge. A query has no way to say "an empty list", so to the upstream that one is missing. */
export function asUpstreamSees(binding: HttpBinding | undefined, args: JsonObject): JsonObject {
  if (!binding || (!binding.params && !usesQuery(binding))) return args;
  const isEmpty = (value: Json): boolean =>
    typeof value === 'object' && value !== null && Object.keys(value).length === 0;
  const { type = 'application/json', fields = {} } = binding.body ?? {};
  const asForm = (form: JsonObject): JsonObject =>
    Object.fromEntries(
      Object.entries(form)
        .filter(([, item]) => !isEmpty(item))
        .map(([name, item]) => [name, withDoubtsShown(item, fields[name] ?? {})]),
    );
  return Object.fromEntries(
    Object.entries(args).flatMap(([name, value]) => {
      const param = paramOf(binding, name, value);
      if (!param) return [[name, !isJsonType(type) && isObject(value) ? asForm(value) : value]];
      const style = param.style ?? (param.in === 'query' ? 'form' : 'simple');
      return isEmpty(value) && !param.json ? [] : [[name, withDoubtsShown(value, { ...param, style })]];
    }),
  );
}

export function buildRequest(
  basePath: string,
  binding: HttpBinding,
  args: JsonObject,
  shape: Shape,
): Result<HttpRequest, Problem[]> {
  const problems: Problem[] = [];
  function spell<T>(name: string, write: (value: Json) => T): T | undefined {
    try {
      return write(member(args, name) ?? null);
    } catch (error) {
      if (!(error instanceof Unspellable)) throw error;
      return void problems.push(problemAt([name], error.sentence));
    }
  }

  const [pathTemplate = '', ...queryTemplate] = binding.path.split('?');
  const path = fillTemplate(
    pathTemplate,
    (name) =>
      spell(name, (value) => segmentOf(name, value, binding.params && paramOf(binding, name, value))) ?? '',
  );
  // Each value can be harmless where two side by side are not.
  if (problems.length === 0 && path.split('/').some(isDotSegment))
    problems.push(problemAt([placeholdersOf(pathTemplate)[0] ?? ''], say('makes_dot_segment')));
  if (problems.length === 0 && binding.params) problems.push(...leadsElsewhere(path, binding.params));
  const fixedQuery = fillTemplate(
    queryTemplate.join('?'),
    (name) => spell(name, (value) => percentEncode(asText(value ?? ''))) ?? '',
  );

  const used = new Set(placeholdersOf(binding.path));
  const rest = Object.keys(args).filter((name) => !used.has(name));
  const fixedNames = fixedQuery ? [...new URLSearchParams(fixedQuery).keys()].map(foldCase) : [];
  const names = new WireNames(() => queryFields(binding, shape, fixedNames), binding.params ? [] : rest);
  const query = [fixedQuery];
  const headers: Record<string, string> = {};
  const isAllBody = !binding.params && !usesQuery(binding);
  for (const argument of isAllBody ? [] : rest) {
    spell(argument, (value) => {
      const param = paramOf(binding, argument, value);
      const name = param?.name ?? argument;
      if (param?.in === 'query') {
        const field = { name, shape: shape.child(argument), spelling: param };
        const isDeclared = binding.params !== undefined || shape.declared.has(argument);
        query.push(writePairs(names.own(field, isDeclared, queryOf(name, value, param, fixedNames))));
      } else if (param?.in === 'header' && value !== null)
        headers[name.toLowerCase()] = headerOf(value, param);
      else if (param?.in === 'cookie' && value !== null)
        headers.cookie = [
          headers.cookie,
          `${name}=${spellAsText(name, value, { json: param.json }, percentEncode)}`,
        ]
          .filter(Boolean)
          .join('; ');
      else if (!param && binding.params && !(binding.body && argument === 'body'))
        throw new Unspellable(say('not_an_argument'));
    });
  }

  let built: BuiltBody | undefined;
  const { body } = binding;
  if (body && Object.hasOwn(args, 'body'))
    built = spell('body', (value) => buildBody(body, value, shape.child('body')));
  else if (isAllBody)
    built = {
      type: 'application/json',
      body: writeJsonOnce(
        used.size === 0 ? args : Object.fromEntries(rest.map((name) => [name, member(args, name) ?? null])),
      ),
    };
  if (built) headers['content-type'] = built.type;

  const search = query.filter(Boolean).join('&');
  const target = ((path ? basePath.replace(/\/$/, '') : basePath) + path || '/') + (search && `?${search}`);
  if (target.length > limits.urlCharsMax)
    problems.push(
      problemAt(
        [longestOf(args, (name) => used.has(name) || paramOf(binding, name, null)?.in === 'query')],
        tooLong,
      ),
    );
  return problems.length > 0 ? err(problems) : ok({ target, headers, body: built?.body });
}

function queryFields(
  { params, path }: HttpBinding,
  shape: Shape,
  fixedNames: readonly string[],
): WireField[] {
  const inPath = placeholdersOf(path);
  const declared = params
    ? Object.entries(params).flatMap(([argument, param]) =>
        param.in === 'query'
          ? { name: param.name ?? argument, shape: shape.child(argument), spelling: param }
          : [],
      )
    : [...shape.declared].flatMap((name) =>
        inPath.includes(name) ? [] : { name, shape: shape.child(name) },
      );
  return [...fixedNames.map((name) => ({ name })), ...declared];
}

function queryOf(name: string, value: Json, param: Param, fixedNames: readonly string[]): Pair[] {
  if (fixedNames.includes(foldCase(name))) throw new Unspellable(say('argument_fixed'));
  if (Array.isArray(value) && value.length > limits.urlCharsMax) throw new Unspellable(tooLong);
  return spellAsPairs(name, value, param, percentEncode);
}

function headerOf(value: Json, param: Param): string {
  const text = spellAsText('', value, param, (raw) => raw);
  // Spaces at its ends would be trimmed on the way, after the rules had seen them.
  if (!/^[\t -~]*$/.test(text) || text !== text.trim()) throw new Unspellable(say('header_needs_ascii'));
  if (text.length > limits.headerValueCharsMax)
    throw new Unspellable(say('header_too_long', { max: limits.headerValueCharsMax }));
  return text;
}

const tooLong = say('url_too_long', { max: limits.urlCharsMax });

function segmentOf(name: string, value: Json, param: Param | undefined): string {
  if (value === null) throw new Unspellable(say('path_value_required'));
  if (!param && typeof value === 'object' && !isNumber(value))
    throw new Unspellable(say('path_value_not_scalar'));
  const text = spellAsText(param?.name ?? name, value, param ?? {}, percentEncode);
  if (text === '') throw new Unspellable(say('path_value_empty'));
  // Encoding is not enough for "../": proxies such as nginx decode %2F before they resolve dots.
  if (text.split(/%2F|%5C/).some((part) => part === '.' || part === '..'))
    throw new Unspellable(say('path_value_dots'));
  if (!param?.allowSlashes || typeof value !== 'string') return text;
  // Servers merge doubled slashes and drop a last one, so that several spellings would name one thing.
  if (value.split('/').includes('')) throw new Unspellable(say('path_value_empty_segment'));
  return text.replaceAll('%2F', '/');
}

/** A value can spell the path of another operation, which has rules of its own. */
function leadsElsewhere(path: string, params: Record<string, Param>): Problem[] {
  return Object.entries(params).flatMap(([name, { otherPaths }]) => {
    const other = otherPaths && findPathPattern(path, otherPaths);
    return other ? problemAt([name], say('path_value_leads_elsewhere', { other })) : [];
  });
}

function longestOf(args: JsonObject, counts: (name: string) => boolean): string {
  const sizes = Object.entries(args).map(([name, value]) => ({
    name,
    size: counts(name) ? asText(value).length : 0,
  }));
  return sizes.sort((a, b) => b.size - a.size)[0]?.name ?? '';
}
