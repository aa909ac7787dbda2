import { isNullBranch, lowerBounds, Parameters, placesMax, upperBounds, type Shape } from '#arguments';
import type { LostEdit } from '#contracts';
import { canonicalJson, compareNumbers, isNumber, type Json, type JsonObject, type Path } from '#kernel';

type Setting = NonNullable<LostEdit['setting']>;

interface Place {
  readonly path: Path;
  readonly shape: Shape;
  /** It lies in a union, so a call can get past its limits by another branch. */
  readonly branched: boolean;
}

/** The edits that `parameters` still lacks. `before` are the parameters of the version that it follows. */
export function stillLost(
  edits: readonly LostEdit[],
  parameters: JsonObject,
  before?: JsonObject,
): LostEdit[] {
  // An edit that an earlier release stored has no wording.
  const unique = [
    ...new Map(edits.map((edit) => [canonicalJson({ ...edit, wording: undefined }), edit])).values(),
  ];
  const root = new Parameters(parameters).shape;
  const places = placesOf(root);
  const old = before && new Parameters(before).shape;

  function isMadeAgain(setting: Setting): boolean {
    const namesakes = places.filter(({ path }) => nameOf(path) === nameOf(setting.at));
    const same = namesakes.find(({ path }) => canonicalJson(path) === canonicalJson(setting.at));
    if (same && !same.branched) return holds(setting, same);
    // The object that had it may still take it, undeclared.
    if (!same && root.at(setting.at.slice(0, -1)).types?.has('object')) return false;
    // The argument has moved, and may be any of these. One that always had the setting shows nothing.
    const hasGained = (place: Place): boolean => {
      const shape = old?.at(place.path);
      return shape?.blank === false && !holds(setting, { ...place, shape });
    };
    return namesakes.every((place) => holds(setting, place)) && namesakes.some(hasGained);
  }
  return unique.filter(({ setting }) => !setting || !isMadeAgain(setting));
}

const nameOf = (path: Path): Path[number] | undefined =>
  path.findLast((step) => typeof step === 'string' && step !== '*');

const hasBranches = (shape: Shape): boolean =>
  ['anyOf', 'oneOf']
    .flatMap((keyword) => shape.valuesOf(keyword))
    .some((union) => [union].flat().filter((branch) => !isNullBranch(branch)).length > 1);

/** Every argument, without following a recursive schema back into itself. None where there are too many. */
function placesOf(root: Shape): Place[] {
  const places = [{ path: [] as Path, shape: root, branched: false, above: [root] }];
  for (const { path, shape, branched, above } of places) {
    if (places.length > placesMax) return [];
    const items = Array.from({ length: shape.tupleLength + 1 }, (_, index) => index);
    for (const step of [...shape.offered, '*', ...items]) {
      const child = shape.child(step);
      if (child.blank || above.includes(child)) continue;
      places.push({
        path: [...path, step],
        shape: child,
        branched: branched || hasBranches(shape),
        above: [...above, child],
      });
    }
  }
  return places;
}

/** Whether the argument has the setting, or a tighter one. */
function holds({ keyword, value, types }: Setting, { shape, branched }: Place): boolean {
  if (keyword === 'writeOnly' ? value === true : keyword === 'format' && value === 'password')
    return shape.secret;
  const direction = upperBounds.includes(keyword) ? 1 : lowerBounds.includes(keyword) ? -1 : 0;
  const isAsTight = (own: Json): boolean => {
    if (direction && isNumber(own) && isNumber(value)) return direction * compareNumbers(own, value) <= 0;
    const [some = [], allowed = []] = [own, value].map((one) =>
      (keyword === 'enum' && Array.isArray(one) ? one : [one]).map(canonicalJson),
    );
    return some.every((one) => allowed.includes(one));
  };
  // A maximum says nothing of a string.
  const keepsType =
    !types ||
    [...(shape.types ?? ['any'])].every((type) =>
      [...types, 'null'].includes(type.replace('integer', 'number')),
    );
  return !branched && keepsType && shape.alwaysHas(keyword) && shape.valuesOf(keyword).every(isAsTight);
}
