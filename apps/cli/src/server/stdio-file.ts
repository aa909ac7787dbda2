import { z } from 'zod';
import { readDocument } from '#configuration';
import { StdioServers, type StdioServer } from '#connectors';
import { nameSchema, parseRequest } from '#contracts';
import { limits, OperatorError } from '#kernel';
import type { Log, Settings } from '#platform';
import { readInput } from '../client/read-input.js';
import { guardedPaths } from './guarded-paths.js';

const text = z
  .union([z.string(), z.number(), z.boolean()], 'must be text')
  .transform(String)
  .refine((value) => !value.includes('\0'), 'must not hold NUL');

// The shape that MCP clients' own settings have, so that theirs can be copied.
const stdioFile = z.object({
  mcpServers: z
    .record(
      nameSchema,
      z.strictObject({
        type: z.literal('stdio').optional(),
        command: text.refine(Boolean, 'must not be empty'),
        args: z.array(text).default([]),
        env: z.record(z.string().regex(/^\w+$/, "is not a variable's name"), text).default({}),
        cwd: text.optional(),
        sandbox: z.boolean().default(true),
      }),
    )
    .refine(
      (servers) => Object.keys(servers).length <= limits.stdioServersMax,
      `has more than ${limits.stdioServersMax} servers`,
    ),
});

/** The only programs that Toolgate ever starts for an upstream. */
export async function readStdioFile(file: string | undefined): Promise<Map<string, StdioServer>> {
  if (file === undefined) return new Map();
  const read = await readDocument(await readInput(file, limits.manifestBytesMax), undefined, {
    name: 'file',
  });
  const parsed = read.ok ? parseRequest(stdioFile, read.value) : read;
  if (parsed.ok) return new Map(Object.entries(parsed.value.mcpServers));
  throw new OperatorError(
    `TOOLGATE_STDIO_FILE: ${parsed.error.message.replace('The request is not valid. ', '')}`,
  );
}

export const openStdioServers = async (settings: Settings, log: Log): Promise<StdioServers> =>
  new StdioServers(await readStdioFile(settings.stdioFile), guardedPaths(settings), log);
