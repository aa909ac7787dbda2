import type { Definition, ToolSettings } from '#contracts';
import { isObject, limits, type Json } from '#kernel';
import { tokenize } from './text/tokenize.js';
import { tuning } from './tuning.js';

/** All that routing reads of one version of a tool. */
export type ToolText = Pick<Definition, 'description' | 'parameters'> &
  Pick<ToolSettings, 'group' | 'keywords' | 'examples'> & { readonly name: string };

type Field = keyof typeof tuning.fields;

/** Names, descriptions and choices, at any depth. */
export function parameterText(node: Json | undefined, found: string[] = []): string[] {
  for (const [key, value] of Array.isArray(node)
    ? node.entries()
    : isObject(node)
      ? Object.entries(node)
      : []) {
    if (found.length > limits.routedCharsMax) break;
    if (key === 'properties' && isObject(value)) {
      for (const [name, schema] of Object.entries(value)) {
        found.push(name);
        parameterText(schema, found);
      }
    } else if (key === 'description' || key === 'title' || key === 'enum') {
      for (const text of [value].flat()) if (typeof text === 'string') found.push(text);
    } else if (key !== 'default' && key !== 'examples') parameterText(value, found);
  }
  return found;
}

/**
 * BM25F's weight for each term, from 0 to 1. Lengths are measured against fixed ones rather than the catalogue's
 * averages, so a tool's weights never change with its neighbours.
 */
function weigh(texts: Partial<Record<Field, string>>, charsMax: number): Map<string, number> {
  const { fields, saturation, lengthEffect } = tuning;
  const counts = new Map<string, number>();
  for (const [field, text] of Object.entries(texts) as [Field, string][]) {
    const tokens = tokenize(text.slice(0, charsMax));
    const words = tokens.reduce(
      (sum, { kind }) => sum + (kind === 'word' ? 1 : kind === 'character' ? -0.5 : 0),
      0,
    );
    const each =
      fields[field].weight / (1 - lengthEffect + (lengthEffect * Math.max(1, words)) / fields[field].words);
    for (const { term } of tokens) counts.set(term, (counts.get(term) ?? 0) + each);
  }
  for (const [term, count] of counts) counts.set(term, count / (count + saturation));
  return counts;
}

export function definitionTerms({
  name,
  description,
  parameters,
  group = '',
  keywords,
}: ToolText): Map<string, number> {
  const labels = [group, ...keywords].join('\n');
  return weigh(
    { name, description, parameters: parameterText(parameters).join('\n'), labels },
    limits.routedCharsMax,
  );
}

export const exampleTerms = ({ examples }: ToolText): Map<string, number> =>
  weigh({ examples: examples.join('\n') }, 2 * limits.routedCharsMax);
