import type { Shape } from '#arguments';
import type { Definition } from '#contracts';
import { foldCase, limits, writeJson, type Findings, type Json, type Path } from '#kernel';
import { say } from './sentences.js';

/** What, when and what it returns take about this many words. */
const descriptionWordsMin = 10;

const ideographic = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu;

/** Scripts without spaces count two characters to a word. */
function countWords(text: string): number {
  const spaced = text.replace(ideographic, ' ').match(/[\p{L}\p{N}]+/gu)?.length ?? 0;
  return spaced + (text.match(ideographic)?.length ?? 0) / 2;
}

/** Warns about what makes models choose or fill in a tool badly. */
export function adviseOnTool(
  name: string,
  { description }: Definition,
  root: Shape,
  at: Path,
  findings: Findings,
): void {
  if (!/^[a-z][a-z0-9]*(_[a-z0-9]+)*$/.test(name)) {
    findings.warn([...at, 'name'], say('name_not_snake_case', { name }));
  }
  if (countWords(description) < descriptionWordsMin) {
    const fault = description.trim() ? 'description_too_short' : 'description_empty';
    findings.warn([...at, 'description'], say(fault, { name }));
  }

  const seen = new Set<Shape>([root]);
  const waiting: [Shape, Path][] = [[root, [...at, 'parameters']]];
  for (const [shape, path] of waiting) {
    const visit = (child: Shape, childPath: Path): void => {
      // Recursive unions can combine in very many ways.
      if (!child.blank && !seen.has(child) && waiting.length < limits.schemaNodesMax)
        waiting.push([child, childPath]);
      seen.add(child);
    };
    visit(shape.child(0), [...path, 'items']);
    for (const property of shape.offered) {
      const child = shape.child(property);
      const childPath = [...path, 'properties', property];
      const text = child.annotation('description');
      const fallback = child.annotation('default');
      if (typeof text !== 'string' || !text.trim())
        findings.warn(childPath, say('parameter_undescribed', { name: property }));
      if (omitsDefault(typeof text === 'string' ? text : '', fallback)) {
        findings.warn(
          childPath,
          child.secret
            ? say('secret_default_undescribed', { name: property })
            : say('default_undescribed', { name: property, value: writeJson(fallback).slice(0, 60) }),
        );
      }
      visit(child, childPath);
    }
  }
}

function omitsDefault(description: string, fallback: Json | undefined): boolean {
  if (fallback === undefined || fallback === null || fallback === '') return false;
  if (/default|默认|默認|預設|缺省/i.test(description)) return false;
  const shown = foldCase(typeof fallback === 'string' ? fallback : writeJson(fallback));
  const words = (text: string): string =>
    ` ${text
      .replace(/(\P{ASCII})|[^a-z0-9]/gu, ' $1 ')
      .trim()
      .replace(/ +/g, ' ')} `;
  return !words(foldCase(description)).includes(words(shown));
}
