import {
  isObject,
  objectIn,
  objectsIn,
  shorten,
  textIn,
  type Json,
  type JsonObject,
  type Sentence,
} from '#kernel';
import { say } from '../sentences.js';

// People bring whatever describes their API. Each of these is told what it is, and what to do with it.

const convert = (format: string): Sentence => say('other_description', { format });

const textFormats: readonly (readonly [RegExp, string])[] = [
  [/<(\w+:)?(definitions|description)\b[^<>]*wsdl/, 'WSDL'],
  [/^#%RAML/, 'RAML'],
  [/^FORMAT: 1A/, 'API Blueprint'],
  [/^(syntax|edition) ?= ?["'](proto|20)/m, 'Protocol Buffers'],
  [/^(schema|type (Query|Mutation)) ?\{/m, 'GraphQL'],
];

/** Where Swagger UI, Redoc, RapiDoc, Scalar and Stoplight are told their document's address. */
const addressInPage =
  /(?:\burl["']?\s?:|\b(?:spec-?url|data-url|data-source|apiDescriptionUrl)=)\s?["']([^"'\s<>]{1,300})["']/i;

/** For text that is neither JSON nor YAML. */
export function recognizeText(text: string): Sentence | undefined {
  const head = text.slice(0, 100_000).trimStart();
  const [, format] = textFormats.find(([mark]) => mark.test(head)) ?? [];
  // A description in a YAML document may quote any of them.
  if (format && !/^["']?(openapi|swagger)["']? ?:/m.test(text)) return convert(format);
  if (!head.startsWith('<')) return undefined;
  if (!/<(!doctype html|html|head|body|script)\b/i.test(head)) return say('openapi_not_a_document');
  if (!/swagger|redoc|rapidoc|scalar|stoplight|knife4j/i.test(head)) return say('other_page');
  const [, address] = addressInPage.exec(head) ?? [];
  return address ? say('other_viewer_of', { address }) : say('other_viewer');
}

/** For JSON or YAML that has no `openapi` or `swagger` field. */
export function recognizeData(data: Json): Sentence | undefined {
  const root = objectIn(data);
  const info = objectIn(objectIn(root.collection ?? root).info);
  const has = (...names: string[]): boolean => names.every((name) => root[name] !== undefined);
  const [first = {}] = objectsIn(data);
  if (
    info._postman_id ||
    textIn(info.schema).includes('postman.com') ||
    has('info', 'item') ||
    has('requests', 'order')
  )
    return say('other_collection', { app: 'Postman' });
  if (has('__export_format') || textIn(root.type).includes('insomnia.rest'))
    return say('other_collection', { app: 'Insomnia' });
  if (has('apifoxProject')) return say('other_collection', { app: 'Apifox' });
  if (objectsIn(first.list)[0]?.query_path) return say('other_collection', { app: 'YApi' });
  if (objectIn(root.log).entries) return say('other_har');
  if (has('asyncapi')) return say('other_asyncapi');
  if (has('swaggerVersion')) return convert('Swagger 1');
  if (has('openrpc')) return convert('OpenRPC');
  if (has('discoveryVersion')) return convert('Google Discovery');
  if (objectIn(root.data ?? root).__schema) return convert('GraphQL');
  if (has('mcpServers') || isObject(objectIn(root.mcp ?? root).servers)) return say('other_mcp_settings');
  // Springfox's /swagger-resources, and springdoc's swagger-config.
  const index = first.swaggerVersion ? first : has('configUrl') ? (objectsIn(root.urls)[0] ?? root) : {};
  const address = textIn(index.url ?? index.location);
  if (address) return say('other_index', { address: shorten(address, 300) });
  return (
    recognizeTools(data, root) ??
    (textIn(root.$schema).includes('json-schema.org') ? say('other_schema') : undefined)
  );
}

function recognizeTools(data: Json, root: JsonObject): Sentence | undefined {
  const tools = objectsIn([objectIn(root.result ?? root).tools ?? root.functions ?? data].flat());
  const some = (...names: string[]): boolean => tools.some((tool) => names.some((name) => tool[name]));
  if (root.upstreams ?? some('http', 'mcp', 'workflow', 'builtin')) return say('other_manifest');
  if (some('inputSchema')) return say('other_mcp_tools');
  if (some('input_schema')) return say('other_tools', { vendor: 'Anthropic' });
  if (some('functionDeclarations', 'function_declarations')) return say('other_tools', { vendor: 'Gemini' });
  if (tools.some((tool) => tool.type === 'function' || (tool.name && isObject(tool.parameters))))
    return say('other_tools', { vendor: 'OpenAI' });
  return undefined;
}
