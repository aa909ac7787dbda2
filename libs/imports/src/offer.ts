import type { Definition } from '#contracts';
import type { Problem, Sentence } from '#kernel';

/** The parts of a tool that its source decides. The rest is the admin's. */
export type Offered = Pick<Definition, 'description' | 'parameters' | 'effect' | 'http' | 'mcp'>;

/** One operation of a document, or one tool of a server. */
export interface Offer {
  /** "GET /path", or the MCP tool's own name. */
  readonly source: string;
  /** What its name is made from: the first of these that has a letter or a digit that names may have. */
  readonly names: readonly string[];
  /** Clients may already call it by that name, so an import with no prefix does not make it snake_case. */
  readonly isCalledByName?: boolean;
  readonly tags: readonly string[];
  /** Throws `Unimportable`. */
  convert(warn: (note: Sentence) => void): Offered;
}

export interface Source {
  readonly offers: readonly Offer[];
  /** Warnings about the source as a whole. */
  readonly notes: readonly Problem[];
}

/** Its sentence says why one offer is skipped. The rest go on. */
export class Unimportable extends Error {
  constructor(readonly sentence: Sentence) {
    super(sentence.message);
  }
}
