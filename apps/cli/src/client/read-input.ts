import { createReadStream } from 'node:fs';
import { codeOf, decodeText, formatBytes, messageOf } from '#kernel';
import { CliError, exitCodes } from '../exit.js';

const causes: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
};

/** The text of a file, or of standard input for `-`. */
export async function readInput(file: string, bytesMax: number): Promise<string> {
  const name = file === '-' ? 'standard input' : file;
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of (file === '-'
      ? process.stdin
      : createReadStream(file)) as AsyncIterable<Buffer>) {
      if ((size += chunk.length) > bytesMax) throw new Error(`it is larger than ${formatBytes(bytesMax)}`);
      chunks.push(chunk);
    }
  } catch (error) {
    throw new CliError(
      `Cannot read ${name}: ${causes[codeOf(error) ?? ''] ?? messageOf(error)}.`,
      exitCodes.usage,
    );
  }
  const text = decodeText(Buffer.concat(chunks), name);
  if (!text.ok) throw new CliError(text.error.message, exitCodes.usage);
  return text.value;
}
