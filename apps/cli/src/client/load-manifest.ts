import { readManifests } from '#configuration';
import { manifestSchema, parseRequest } from '#contracts';
import { isObject, limits, problemsOf, type Json, type JsonObject, type Problem } from '#kernel';
import { CliError, exitCodes } from '../exit.js';
import { fillPlaceholders } from './fill-placeholders.js';
import { findManifests, refuseToPrune } from './find-manifests.js';
import { describeProblem } from './print.js';
import { readInput } from './read-input.js';

export interface LoadedManifest {
  readonly manifest: Json;
  /** Turns a path in the whole manifest into its file, and its path there. */
  readonly locate: (problem: Problem) => Problem;
}

interface Document {
  readonly label: string;
  readonly value: Json;
}

/** Reads files and folders as one manifest. */
export async function loadManifest(
  paths: readonly string[],
  env: NodeJS.ProcessEnv,
  { prune = false } = {},
): Promise<LoadedManifest> {
  const documents: Document[] = [];
  for (const file of await findManifests(paths, prune)) {
    const found = await documentsIn(file, env);
    if (prune && found.length === 0) throw refuseToPrune(`The file ${file} has only comments`);
    documents.push(...found);
  }
  const [first] = documents;
  if (!first) throw new CliError(`${paths.join(', ')}: The manifest is empty.`, exitCodes.usage);
  const isOneFile = documents.length === 1 && paths.length === 1 && first.label === paths[0];
  return isOneFile ? { manifest: first.value, locate: (problem) => problem } : join(documents);
}

async function documentsIn(file: string, env: NodeJS.ProcessEnv): Promise<Document[]> {
  const format = /\.json$/i.test(file) ? 'json' : /\.ya?ml$/i.test(file) ? 'yaml' : undefined;
  const read = readManifests(await readInput(file, limits.manifestBytesMax), format);
  if (!read.ok) throw new CliError(`${file}: ${read.error.message}`, exitCodes.usage);
  // A last --- or a file of comments makes a document with nothing in it.
  const isAlone = read.value.filter((value) => value !== null).length === 1;
  const documents: Document[] = [];
  for (const [index, value] of read.value.entries()) {
    // Only upstreams are filled: elsewhere a secret would be shown.
    if (isObject(value) && value.upstreams)
      value.upstreams = await fillPlaceholders(file, value.upstreams, env);
    if (value !== null) documents.push({ label: isAlone ? file : `${file}, document ${index + 1}`, value });
  }
  return documents;
}

/** Joins the lists of each section, and remembers where each entry came from. */
function join(documents: readonly Document[]): LoadedManifest {
  const manifest: Record<string, Json[]> = {};
  const places = new Map<string, string>();
  const named = new Map<string, string>();
  for (const document of documents)
    for (const [section, entries] of sectionsOf(document)) {
      const all = (manifest[section] ??= []);
      for (const [index, entry] of entries.entries()) {
        const place = `${document.label}: ${section}[${index}]`;
        places.set(`${section}[${all.push(entry) - 1}]`, place);
        if (!isObject(entry) || typeof entry.name !== 'string') continue;
        const earlier = named.get(`${section} ${entry.name}`);
        if (earlier)
          throw new CliError(`${place}.name: ${entry.name} appears twice. It is also at ${earlier}.`);
        named.set(`${section} ${entry.name}`, place);
      }
    }
  return {
    manifest,
    locate: (problem) => ({
      ...problem,
      path: problem.path.replace(/^\w+\[\d+\]/, (at) => places.get(at) ?? at),
    }),
  };
}

/** The server checks the entries. What is wrong around them could not be traced to its file once they are joined. */
function sectionsOf({ label, value }: Document): [string, Json[]][] {
  const outline = isObject(value)
    ? Object.fromEntries(
        Object.entries(value).map(([key, entries]) => [key, Array.isArray(entries) ? [] : entries]),
      )
    : value;
  const checked = parseRequest(manifestSchema, outline);
  if (!checked.ok)
    throw new CliError(`${label}: ${problemsOf(checked.error).map(describeProblem).join('; ')}.`);
  return Object.entries(value as JsonObject) as [string, Json[]][];
}
