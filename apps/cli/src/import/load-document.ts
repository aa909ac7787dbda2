import { realpath, stat } from 'node:fs/promises';
import { dirname, isAbsolute, relative, resolve, sep } from 'node:path';
import { unescape } from 'node:querystring';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { readDocuments } from '#configuration';
import { bundle, openApiKind, readOpenApi, urlsOfDocument } from '#imports';
import { codeOf, formatBytes, limits, messageOf, ok, writeJson, type Json, type Result } from '#kernel';
import { readInput } from '../client/read-input.js';
import { CliError, exitCodes } from '../exit.js';
import type { Credentials } from './read-access.js';
import { shownUrl, Site } from './site.js';

export interface LoadedDocument {
  /** With the files that it refers to. */
  readonly text: string;
  /** Where it was fetched from. */
  readonly url?: string;
  readonly servers: readonly string[];
  readonly fileCount: number;
  /** Why each of the other files that it refers to was not read. */
  readonly unread: readonly string[];
}

/** A document, and a way to read what stands beside it. */
interface Opened {
  readonly text: string;
  readonly url: URL;
  /** Throws where the document may not have that file. */
  readonly readBeside: (url: URL) => Promise<string>;
}

export function asWebUrl(source: string): URL | undefined {
  if (!/^https?:\/\//i.test(source)) return undefined;
  const url = URL.parse(source);
  if (!url || url.username || url.password)
    throw new CliError(
      "The document's URL must be valid, with no user or password. Use --header for those.",
      exitCodes.usage,
    );
  url.hash = '';
  return url;
}

/** From a URL, a file, or standard input for `-`. `root` is the folder from which a file may have other files. */
export async function loadDocument(
  source: string,
  { root, credentials }: { root?: string; credentials: Credentials },
): Promise<Result<LoadedDocument>> {
  const webUrl = asWebUrl(source);
  if (!webUrl) return withItsFiles(await openFile(source, root));
  const site = new Site(credentials);
  return openUrl(site, webUrl)
    .then(withItsFiles)
    .finally(() => site.close());
}

async function withItsFiles({ text, url, readBeside }: Opened): Promise<Result<LoadedDocument>> {
  const document = await readOpenApi(text, url.protocol === 'file:' ? undefined : shownUrl(url));
  if (!document.ok) return document;

  const unread: string[] = [];
  let [fileCount, bytes] = [0, Buffer.byteLength(text)];
  await bundle(document.value.root, url, async (address): Promise<Json | undefined> => {
    const name =
      address.protocol === 'file:'
        ? relative('', unescape(address.pathname))
        : address.href.replace(/\?.*/s, '');
    const own = await readBeside(address).catch((error: unknown) => {
      unread.push(error instanceof CliError ? error.message : `Did not read ${name}: ${messageOf(error)}.`);
    });
    if (own !== undefined) [fileCount, bytes] = [fileCount + 1, bytes + Buffer.byteLength(own)];
    if (fileCount + unread.length > limits.importFilesMax || bytes > limits.importBytesMax)
      throw new CliError(
        `The document refers to more than ${limits.importFilesMax} files, or ${formatBytes(limits.importBytesMax)}.`,
      );
    if (own === undefined) return undefined;
    const read = readDocuments(own, undefined, { ...openApiKind, name: `file ${name}` });
    if (!read.ok) throw new CliError(read.error.message);
    return read.value[0];
  });
  return ok({
    text: fileCount > 0 ? writeJson(document.value.root) : text,
    url: document.value.url,
    servers: urlsOfDocument(document.value),
    fileCount,
    unread,
  });
}

async function openUrl(site: Site, first: URL): Promise<Opened> {
  const { text, url } = await site.fetch(first);
  async function readBeside(other: URL): Promise<string> {
    if (other.origin !== url.origin || other.protocol !== url.protocol)
      throw new Error(`it is not on ${url.origin}`);
    // The credentials go with it, so a document must not be able to send them to any path that it likes.
    if (!isDocumentName(other.pathname)) throw new Error(notADocument);
    return (await site.fetch(other)).text;
  }
  return { text, url, readBeside };
}

const isDocumentName = (path: string): boolean => /\.(json|ya?ml)$/i.test(path);
const notADocument = 'its name does not end in .json, .yaml or .yml';

async function openFile(file: string, root?: string): Promise<Opened> {
  const text = await readInput(file, limits.importBytesMax);
  const url = pathToFileURL(file === '-' ? resolve(root ?? '', '-') : file);
  async function readBeside(other: URL): Promise<string> {
    if (other.protocol !== 'file:')
      throw new Error('a file may refer only to other files. Save it beside the document');
    if (file === '-' && root === undefined)
      throw new Error('standard input has no folder. Name one with --root');
    const folder = resolve(root ?? dirname(file));
    checkInside(folder, fileURLToPath(other));
    // Again where it really is, since a link may lead anywhere.
    const path = await realpath(other).catch((error: unknown) => {
      throw codeOf(error) === 'ENOENT' ? new Error('there is no such file') : error;
    });
    checkInside(await realpath(folder), path);
    if (!(await stat(path)).isFile()) throw new Error('it is not a file');
    return readInput(path, limits.importBytesMax);
  }
  return { text, url, readBeside };
}

function checkInside(folder: string, path: string): void {
  const inside = relative(folder, path);
  const steps = inside.split(sep);
  if (steps[0] === '..' || isAbsolute(inside))
    throw new Error(`it is outside ${folder}. --root names a wider folder`);
  if (steps.some((step) => step.startsWith('.'))) throw new Error('it is hidden');
  if (!isDocumentName(path)) throw new Error(notADocument);
}
