import { basename } from 'node:path/posix';
import { unescape } from 'node:querystring';
import { objectIn, setMember, type Json, type JsonObject } from '#kernel';
import { atPointer, bundledFilesKey, objectsBelow, pointerStep, type Place } from './references.js';

/** Gives a file's content, or undefined for one that may not or cannot be read. It is asked once for each. */
export type ReadFile = (url: URL) => Promise<Json | undefined>;

interface File {
  readonly url: URL;
  readonly content: Json;
  /** To its place in the bundle. */
  readonly pointer: string;
}

/** No request depends on these, unless a reference leads into one. */
const isUnused = ({ key, above }: Place): boolean =>
  /^(responses|callbacks|examples?|info|tags|x-[^/]*)(\/|$)/.test(key) &&
  !/^(properties|schemas|definitions|\$defs|parameters)$/.test(above?.key ?? '');

/**
 * In place. Copies into a document the files that it refers to, and points the references at the copies. A reference to a
 * file that `read` does not give stays as it is, so that an import skips only the operations that need it.
 */
export async function bundle(root: JsonObject, url: URL, read: ReadFile): Promise<void> {
  const main: File = { url, content: root, pointer: '#' };
  const files = new Map<string, File | undefined>([[url.href, main]]);
  const copies: JsonObject = { ...objectIn(root[bundledFilesKey]) };
  const waiting: [Json | undefined, File][] = [[root, main]];

  async function fileAt(address: URL): Promise<File | undefined> {
    if (files.has(address.href)) return files.get(address.href);
    const content = await read(address);
    // The file's own name comes last, since a schema that fills a file is known by it.
    const key = `${Object.keys(copies).length}/${unescape(basename(address.pathname))}`;
    const file =
      content === undefined
        ? undefined
        : { url: address, content, pointer: `#/${bundledFilesKey}/${pointerStep(key)}` };
    files.set(address.href, file);
    if (!file) return undefined;
    setMember(copies, key, file.content);
    waiting.push([file.content, file]);
    return file;
  }

  async function relocated(reference: string, from: File): Promise<string> {
    const [path = '', pointer = ''] = reference.replaceAll('\\', '/').split(/#(.*)/s);
    const address = URL.parse(path, from.url.href);
    const file = path ? address && (await fileAt(address)) : from;
    if (!file) return reference;
    waiting.push([atPointer(file.content, pointer), file]);
    return file.pointer + pointer;
  }

  const seen = new Set<JsonObject>();
  for (const [value, file] of waiting) {
    for (const { node, key, above } of objectsBelow(
      value,
      (place) => seen.has(place.node) || isUnused(place),
    )) {
      seen.add(node);
      if (typeof node.$ref === 'string') node.$ref = await relocated(node.$ref, file);
      if (key !== 'mapping' || above?.key !== 'discriminator') continue;
      // A mapping may also give a schema's bare name.
      for (const [name, to] of Object.entries(node)) {
        if (typeof to !== 'string' || !/[#/]|\.(json|ya?ml)$/i.test(to)) continue;
        // Tools that split a document leave its mappings as they were, pointing into the main file.
        const isLeftOver = to.startsWith('#') && atPointer(file.content, to) === undefined;
        setMember(node, name, await relocated(to, isLeftOver ? main : file));
      }
    }
  }
  if (Object.keys(copies).length > 0) root[bundledFilesKey] = copies;
}
