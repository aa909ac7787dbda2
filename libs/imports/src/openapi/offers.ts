import type { UpstreamView } from '#contracts';
import { isObject, objectsIn, textIn, type JsonObject } from '#kernel';
import { Unimportable, type Offer, type Source } from '../offer.js';
import { say } from '../sentences.js';
import { convertOperation } from './convert-operation.js';
import { warnOfCredentials } from './credentials.js';
import { spellOutDiscriminators } from './discriminators.js';
import type { OpenApiDocument } from './document.js';
import { readPath } from './read-path.js';
import { routeOf, Routes, type Route } from './rivals.js';
import { checkServers, warnOfBasePath } from './servers.js';

const methods = new Set(['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS', 'TRACE']);

interface Listed {
  /** "GET /path", or the path alone where its operations are in a file that is not there. */
  readonly source: string;
  readonly method: string;
  readonly path: string;
  readonly item: JsonObject;
  readonly own?: JsonObject;
}

function operationsOf(document: OpenApiDocument): Listed[] {
  return Object.entries(document.resolveIfPossible(document.root.paths))
    .filter(([path]) => !path.startsWith('x-'))
    .flatMap(([path, written]): Listed[] => {
      const item = document.resolveIfPossible(path === '$ref' ? { $ref: written } : written);
      if (typeof item.$ref === 'string') return [{ source: path, method: '', path, item }];
      return Object.entries(item).flatMap(([key, own]) => {
        const method = key.toUpperCase();
        if (!methods.has(method)) return [];
        return {
          source: `${method} ${path}`,
          method,
          path,
          item,
          own: isObject(own) ? document.resolveIfPossible(own) : undefined,
        };
      });
    });
}

export function sourceOfDocument(document: OpenApiDocument, upstream: UpstreamView): Source {
  spellOutDiscriminators(document);
  const operations = operationsOf(document);
  const routes = new Map<string, Routes>();
  function routeOfListed({ path, item, own }: Listed): Route {
    const parameters = [own?.parameters ?? [], item.parameters ?? []].flat();
    return routeOf(
      document,
      readPath(
        path,
        parameters.map((one) => document.resolveIfPossible(one)),
      ),
    );
  }
  function routesOf(method: string): Routes {
    const found =
      routes.get(method) ??
      new Routes(operations.filter((other) => other.method === method).map(routeOfListed));
    routes.set(method, found);
    return found;
  }

  const offers = operations.map(({ source, method, path, item, own }): Offer => ({
    source,
    names: method
      ? [textIn(own?.operationId), `${method.toLowerCase()} ${path.replace(/\{([^{}]*)\}/g, 'by_$1')}`]
      : [],
    tags: [own?.tags ?? []].flat().map(textIn),
    convert(warn) {
      // These throw, with the reason why a reference could not be followed.
      for (const part of [item, own]) document.resolve(part);
      if (!own) throw new Unimportable(say('skipped_no_operation'));
      const servers = [own.servers, item.servers].find((list) => objectsIn(list).length > 0);
      checkServers(document, servers, upstream.url);
      const operation = { method, path, own, shared: item.parameters, neighbours: () => routesOf(method) };
      return convertOperation(document, upstream, operation, warn);
    },
  }));
  const notes = [
    ...warnOfBasePath(document, upstream.url),
    ...warnOfCredentials(
      document,
      upstream,
      operations.map(({ own }) => own),
    ),
  ];
  return { offers, notes };
}
