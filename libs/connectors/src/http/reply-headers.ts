import { hideEchoes } from '#arguments';
import { limits, textIn } from '#kernel';
import type { HeaderMap } from '../outbound/headers.js';
import type { RawReply } from '../outbound/send-request.js';

/** They say where a new thing is, or that a list goes on. */
const usual = new RegExp(
  `^(?:${[
    'link|location|operation-location|azure-asyncoperation|content-range|next-range',
    'x-(?:[a-z]+-)?(?:total|has-?more|(?:next|prev|per|current|last)-?page|page)(?:-?(?:count|pages|items|records|results|size|number|token))?',
    '(?:x-(?:[a-z]+-)?)?(?:pagina(?:tion|te)|paging|continuation|cursor|next-?(?:cursor|token|link|marker|offset))[a-z-]*',
    '(?:total|current|next|per)-(?:count|pages?)|total|x-(?:result|record)s?-count',
  ].join('|')})$`,
);

/** Node reads a header as Latin-1, and servers write Chinese in UTF-8. */
export const headerText = (value: string | string[]): string =>
  Buffer.from([value].flat().join(', '), 'latin1').toString();

/** The headers that the caller gets, if any. One that does not fit is marked, since half a link misleads. */
export function headersToShow(
  all: RawReply['headers'],
  named: readonly string[] | undefined,
  secrets: readonly string[],
): HeaderMap | undefined {
  let shown: [string, string][] | undefined;
  let room = limits.replyHeaderCharsMax;
  for (const name in all) {
    if (!usual.test(name) && !named?.some((own) => own.toLowerCase() === name)) continue;
    const text = textIn(hideEchoes(headerText(all[name] ?? ''), secrets));
    const fits = name.length + text.length <= room;
    if (fits) room -= name.length + text.length;
    if ((shown ??= []).push([name, fits ? text : '[cut: too long]']) >= limits.replyHeadersMax) break;
  }
  return shown && Object.fromEntries(shown);
}
