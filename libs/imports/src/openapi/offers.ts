import type { UpstreamView } from '#contracts';
import { isObject, objectIn, objectsIn, textIn, type Json } from '#kernel';
import { Unimportable, type Offer } from '../offer.js';
import { say } from '../sentences.js';
import { convertOperation } from './convert-operation.js';
import type { OpenApiDocument } from './document.js';
import { checkServers } from './servers.js';

const methods = new Set(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS', 'TRACE']);

export function offersOfDocument(document: OpenApiDocument, upstream: UpstreamView): Offer[] {
  return Object.entries(objectIn(document.root.paths))
    .filter(([path]) => !path.startsWith('x-'))
    .flatMap(([path, item]) => {
      try {
        return offersOfPath(document, upstream, path, item);
      } catch (error) {
        if (!(error instanceof Unimportable)) throw error;
        return [
          {
            source: path,
            names: [],
            tags: [],
            convert: () => {
              throw error;
            },
          },
        ];
      }
    });
}

function offersOfPath(
  document: OpenApiDocument,
  upstream: UpstreamView,
  path: string,
  written: Json,
): Offer[] {
  const item = document.resolve(written);
  return Object.entries(item).flatMap(([key, own]): Offer[] => {
    const method = key.toUpperCase();
    if (!methods.has(method)) return [];
    const { operationId, tags } = objectIn(own);
    return [
      {
        source: `${method} ${path}`,
        names: [textIn(operationId), `${key.toLowerCase()} ${path.replace(/\{([^{}]*)\}/g, 'by_$1')}`],
        tags: [tags ?? []].flat().map(textIn),
        convert(warn) {
          if (!isObject(own) || own.$ref !== undefined) throw new Unimportable(say('skipped_no_operation'));
          const servers = [own.servers, item.servers].find((list) => objectsIn(list).length > 0);
          checkServers(document, servers, upstream.url);
          return convertOperation(document, upstream, { method, path, own, shared: item.parameters }, warn);
        },
      },
    ];
  });
}
