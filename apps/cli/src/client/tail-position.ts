import { readFile, rename, writeFile } from 'node:fs/promises';
import { z } from 'zod';
import { codeOf, readJson, writeJson } from '#kernel';
import { CliError, exitCodes } from '../exit.js';

const positionSchema = z.object({
  cursor: z.string().regex(/^\d+$/),
  from: z.string().optional(),
  to: z.string().optional(),
  /** The id of each call that was printed lately, and a digest of what was printed for it. */
  shown: z.array(z.tuple([z.string(), z.string()])),
});
export type Position = z.output<typeof positionSchema>;

/** Undefined where there is no such file yet. */
export async function readPosition(file: string): Promise<Position | undefined> {
  const text = await readFile(file, 'utf8').catch((error: unknown) => {
    if (codeOf(error) !== 'ENOENT')
      throw new CliError(`Cannot read ${file} (${codeOf(error)}).`, exitCodes.usage);
  });
  if (!text) return undefined;
  const read = readJson(text);
  const position = positionSchema.safeParse(read.ok && read.value).data;
  if (position) return position;
  throw new CliError(
    `${file} holds no position of a tail. Name a file that only --resume writes.`,
    exitCodes.usage,
  );
}

/** Whole or not at all, so that a crash leaves the earlier position. */
export async function writePosition(file: string, position: Position): Promise<void> {
  try {
    await writeFile(`${file}.part`, writeJson(position), { mode: 0o600, flush: true });
    await rename(`${file}.part`, file);
  } catch (error) {
    throw new CliError(`Cannot write ${file} (${codeOf(error)}).`, exitCodes.usage);
  }
}
