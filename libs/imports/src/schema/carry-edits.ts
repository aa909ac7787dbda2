import { lowerBounds, nodesOf, placesMax, takesNothing, upperBounds } from '#arguments';
import type { LostEdit } from '#contracts';
import { canonicalJson, cloneObject, objectIn, problemAt, type JsonObject, type Path } from '#kernel';
import { say } from '../sentences.js';
import { describeAllEdits, findEdits, type Described, type Edits } from './find-edits.js';
import { Outlines, placedAt, type Outline } from './outline.js';
import { PlacePatcher } from './patch-place.js';
import { writePatched } from './write-patched.js';

export interface Schemas {
  /** What the source had before. Undefined where that is not known. */
  readonly base?: JsonObject;
  /** What the tool has now. */
  readonly edited: JsonObject;
  /** What the source has now. */
  readonly offered: JsonObject;
}

export interface Carried {
  readonly schema: JsonObject;
  /** Each edit that the schema lacks, at its argument's path. */
  readonly lost: LostEdit[];
}

/**
 * A three-way merge by the arguments' paths: the source's new schema with an admin's edits.
 * `isSound` says whether a tool can have the merged schema. If it cannot, all edits are lost.
 */
export function carryEdits(
  { edited, offered, base = withoutLimits(edited) }: Schemas,
  isSound: (schema: JsonObject) => boolean,
): Carried {
  const untouched = (lost: readonly Described[]): Carried => ({ schema: offered, lost: asProblems(lost) });
  if (canonicalJson(edited) === canonicalJson(offered)) return untouched([]);
  const edits = findEdits(new Outlines(base).root, new Outlines(edited).root, placesMax);
  const allEdits = (): Described[] => {
    const described = edits && !hasDynamicReference(edited) ? describeAllEdits(edits, []) : undefined;
    return (
      described ?? (canonicalJson(base) === canonicalJson(edited) ? [] : [[[], say('edit_of_everything')]])
    );
  };
  const outlines = new Outlines(offered);
  const places = edits && ![edited, offered].some(hasDynamicReference) && patchAll(edits, outlines.root);
  if (!places) return untouched(allEdits());

  const lost = places.flatMap((place) => place.lost);
  if (!places[0] || !places.some(({ changed }) => changed)) return untouched(lost);
  const schema = writePatched(outlines, places[0].patches);
  return isSound(schema) ? { schema, lost: asProblems(lost) } : untouched(allEdits());
}

/** Makes the edits that an earlier import lost, where their arguments are back. */
export function restoreEdits(
  schema: JsonObject,
  lost: readonly LostEdit[],
  isSound: (schema: JsonObject) => boolean,
): JsonObject {
  return lost.reduce((offered, { setting }) => {
    if (!setting) return offered;
    const { at, keyword, value, types } = setting;
    const around = (argument: JsonObject): JsonObject =>
      at.reduceRight<JsonObject>(
        (inner, step) =>
          placedAt(
            typeof step === 'number'
              ? ['items']
              : step === '*'
                ? ['additionalProperties']
                : ['properties', step],
            inner,
          ),
        { ...(types && { type: types }), ...argument },
      );
    return carryEdits({ base: around({}), edited: around({ [keyword]: value }), offered }, isSound).schema;
  }, schema);
}

/** The root's comes first. Undefined where there are too many. */
function patchAll(rootEdits: Edits, root: Outline): PlacePatcher[] | undefined {
  const known = new Map<Edits, Map<Outline, PlacePatcher>>();
  const places = new Set<PlacePatcher>();
  function patchesAt(edits: Edits, offered: Outline, path: Path): PlacePatcher['patches'] {
    const partners = known.get(edits) ?? new Map<Outline, PlacePatcher>();
    const place = partners.get(offered) ?? new PlacePatcher(edits, offered, path);
    known.set(edits, partners.set(offered, place));
    places.add(place);
    return place.patches;
  }
  patchesAt(rootEdits, root, []);
  for (const place of places) {
    if (places.size > placesMax) return undefined;
    place.run(patchesAt);
  }
  return [...places];
}

/** What such a reference means depends on where it stands, so a schema with one cannot be rearranged. */
const hasDynamicReference = (schema: JsonObject): boolean =>
  nodesOf(schema).some((node) => node.$dynamicRef ?? node.$recursiveRef);

/** Stands in for an unknown base, so that every mask and limit of the tool counts as an admin's. */
function withoutLimits(schema: JsonObject): JsonObject {
  const copy = cloneObject(schema);
  for (const node of nodesOf(copy)) {
    for (const keyword of [...lowerBounds, ...upperBounds, 'writeOnly', 'pattern', 'enum', 'multipleOf'])
      delete node[keyword];
    if (node.format === 'password') delete node.format;
    const properties = objectIn(node.properties);
    for (const [name, property] of Object.entries(properties))
      if (takesNothing(property)) delete properties[name];
  }
  return copy;
}

const asProblems = (lost: readonly Described[]): LostEdit[] =>
  lost.map(([path, edit, setting]) => ({ ...problemAt(['parameters', ...path], edit), setting }));
