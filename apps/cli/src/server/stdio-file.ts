import stripJsonComments from 'strip-json-comments';
import { readDocument } from '#configuration';
import { StdioServers, type StdioServer } from '#connectors';
import { parseRequest } from '#contracts';
import { isObject, limits, objectIn, OperatorError, problemsOf, type Json } from '#kernel';
import type { Log, Settings } from '#platform';
import { readInput } from '../client/read-input.js';
import { guardedPaths } from './guarded-paths.js';
import { entrySchema, otherFieldsOf, serverOf, whyPassedOver } from './stdio-entry.js';

const refusal = (message: string): OperatorError => new OperatorError(`TOOLGATE_STDIO_FILE: ${message}`);

/** JSON, which editors allow comments and final commas in, or YAML. */
async function readSettings(file: string): Promise<Json> {
  const text = await readInput(file, limits.manifestBytesMax);
  const isJson = /^\s*(\/[/*]|\{\s*["/])/.test(text);
  const plain = isJson ? stripJsonComments(text, { trailingCommas: true }) : text;
  const read = await readDocument(plain, undefined, { name: 'file' });
  if (read.ok) return read.value;
  throw refusal(read.error.message);
}

/** As people write one in strict JSON. */
const isComment = ([name, value]: [string, Json]): boolean => /^(\/\/|[_$#])/.test(name) && !isObject(value);

/** Most clients say `mcpServers`. VS Code says `servers`, which its settings.json has inside `mcp`. */
function entriesOf(settings: Json): { at: string; name: string; entry: Json }[] {
  const { mcpServers, servers, mcp } = objectIn(settings);
  const sections = Object.entries({ mcpServers, servers, 'mcp.servers': objectIn(mcp).servers }).filter(
    ([, section]) => section !== undefined,
  );
  if (sections.length === 0) throw refusal('It needs mcpServers, or servers.');
  return sections.flatMap(([key, section]) => {
    if (!isObject(section)) throw refusal(`${key} must be an object, with an entry for each server's name.`);
    return Object.entries(section)
      .filter((member) => !isComment(member))
      .map(([name, entry]) => ({ at: `${key}.${name}`, name, entry }));
  });
}

/**
 * The only programs that Toolgate ever starts for an upstream. The file can be a copy of an MCP client's, so `warn`
 * hears of what is passed over.
 */
export async function readStdioFile(
  file: string | undefined,
  warn: (warning: string) => void = () => undefined,
): Promise<Map<string, StdioServer>> {
  const servers = new Map<string, StdioServer>();
  if (file === undefined) return servers;
  const settings = await readSettings(file);
  for (const { at, name, entry } of entriesOf(settings)) {
    const why = whyPassedOver(name, entry);
    if (why) {
      warn(`${at} is passed over: ${why}.`);
      continue;
    }
    const checked = parseRequest(entrySchema, entry);
    if (!checked.ok) {
      const problems = problemsOf(checked.error).map(
        ({ path, message }) => `${at}${path && '.'}${path} ${message}`,
      );
      throw refusal(`${problems.join('; ')}.`);
    }
    const server = serverOf(checked.value);
    const others = otherFieldsOf(objectIn(entry));
    if (others.length > 0) warn(`${at} has fields that mean nothing to Toolgate: ${others.join(', ')}.`);
    if (servers.has(name)) throw refusal(`${at} has the name of another server.`);
    if (server.ok) servers.set(name, server.value);
    else warn(`${at} is passed over: ${server.error}.`);
  }
  if (servers.size > limits.stdioServersMax)
    throw refusal(`It has more than ${limits.stdioServersMax} servers.`);
  const projects = Object.values(objectIn(objectIn(settings).projects));
  if (projects.some((project) => Object.keys(objectIn(objectIn(project).mcpServers)).length > 0))
    warn('The servers under projects are passed over. Move the ones that you need to mcpServers.');
  return servers;
}

export const openStdioServers = async (settings: Settings, log: Log): Promise<StdioServers> =>
  new StdioServers(
    await readStdioFile(settings.stdioFile, (warning) => log.warn({ warning }, 'stdio_file_warning')),
    guardedPaths(settings),
    log,
  );
