import { matchesAny } from '#access';
import type { ImportRequest } from '#contracts';
import { foldCase } from '#kernel';
import type { Memory } from './memory.js';
import type { Offer } from './offer.js';

type Include = NonNullable<ImportRequest['include']>;

function includedBy({ tags, methods, paths, tools }: Include): (offer: Offer) => boolean {
  const [fitsPath, fitsTool] = [paths, tools].map((patterns) =>
    patterns?.length ? matchesAny(patterns) : undefined,
  );
  const hasAny = (wanted: readonly string[] | undefined, own: readonly string[]): boolean =>
    !wanted?.length || wanted.some((one) => own.some((other) => foldCase(one) === foldCase(other)));
  return ({ source, tags: own }) => {
    const [method = '', ...path] = source.split(' ');
    return (
      hasAny(tags, own) &&
      hasAny(methods, [method]) &&
      fitsPath?.(path.join(' ')) !== false &&
      fitsTool?.(source) !== false
    );
  };
}

/**
 * The offers that a request includes. Where it does not say, the last import's choice holds.
 * `wasImported` is true of a source that has a tool, or had one.
 */
export function chooseOffers(
  offers: readonly Offer[],
  request: ImportRequest | undefined,
  memory: Memory | undefined,
  wasImported: (source: string) => boolean,
): Offer[] {
  if (request?.include) return offers.filter(includedBy(request.include));
  // The first check of tools that came by a manifest only learns what there is.
  if (!memory) return request ? [...offers] : [];
  const { include = {} } = memory;
  const known = new Set(memory.sources);
  // Tools that were picked one by one decline the others of that time, and say nothing of those that come later.
  const isPattern = include.tools?.some((name) => name.includes('*'));
  const [fits, fitsAsNew] = [
    includedBy(include),
    includedBy(isPattern ? include : { ...include, tools: undefined }),
  ];
  return offers.filter((offer) =>
    known.has(offer.source) ? request && (fits(offer) || wasImported(offer.source)) : fitsAsNew(offer),
  );
}
