import { objectIn, objectsIn, shorten, textIn, type Json, type Problem } from '#kernel';
import { Unimportable } from '../offer.js';
import { say } from '../sentences.js';
import type { OpenApiDocument } from './document.js';

const urlsMax = 100;

const trimmed = (url: string): string => url.replace(/(?<!\/)\/+$/, '');

/** The URLs that a `servers` list stands for. The first has the default of each variable. */
const urlsOf = ({ url: base }: OpenApiDocument, servers: Json | undefined): string[] =>
  objectsIn(servers)
    .slice(0, urlsMax)
    .flatMap(({ url, variables }) =>
      Object.entries(objectIn(variables)).reduce(
        (urls, [name, variable]) => {
          const { default: usual = [], enum: others = [] } = objectIn(variable);
          const values = [usual, others].flat().filter((value) => typeof value !== 'object');
          return urls
            .flatMap((one) =>
              values.slice(0, urlsMax).map((value) => one.replace(`{${name}}`, () => String(value))),
            )
            .slice(0, urlsMax);
        },
        [textIn(url)],
      ),
    )
    .map((url) => trimmed((base && URL.parse(url || '/', base)?.href) || url));

/** The URLs of the document's own servers. They are relative only where it does not know its own address. */
export function urlsOfDocument(document: OpenApiDocument): string[] {
  const { root, version } = document;
  const [scheme = 'https'] = [root.schemes ?? []].flat().map(textIn);
  // Behind a proxy, a document often has its own host and the scheme of the inside.
  const isOwnHost = !root.host || root.host === URL.parse(document.url ?? '')?.host;
  const origin = isOwnHost ? '' : `${scheme}://${textIn(root.host)}`;
  const servers =
    version === '2.0' ? [{ url: origin + textIn(root.basePath).replace(/^(?!\/)/, '/') }] : root.servers;
  return urlsOf(document, objectsIn(servers).length > 0 ? servers : [{ url: '/' }]);
}

/** An operation that lives on another server must not be sent to this upstream, with this upstream's credentials. */
export function checkServers(
  document: OpenApiDocument,
  servers: Json | undefined,
  upstreamUrl: string,
): void {
  const own = urlsOf(document, servers);
  const [first] = own;
  if (first === undefined || own.includes(trimmed(upstreamUrl))) return;
  if (urlsOfDocument(document).every((url) => own.includes(url))) return;
  throw new Unimportable(say('skipped_other_server', { url: shorten(first || '/', 200) }));
}

/** Paths are appended to the upstream's URL, which must therefore end in the document's base path. */
export function warnOfBasePath(document: OpenApiDocument, upstreamUrl: string): Problem[] {
  const { origin, pathname } = new URL(upstreamUrl);
  const paths = urlsOfDocument(document).map((url) =>
    // A host may hold a variable, and so cannot always be parsed.
    trimmed(URL.parse(url.replace(/^[^/]*\/\/[^/]*/, ''), origin)?.pathname ?? ''),
  );
  if (paths.some((path) => trimmed(pathname).endsWith(path))) return [];
  const path = shorten(paths[0] ?? '', 200);
  return [
    {
      path: document.version === '2.0' ? 'basePath' : 'servers',
      ...say('openapi_base_path', { path, url: origin + path }),
    },
  ];
}
