import type { Shape } from '#arguments';
import { foldCase } from '#kernel';
import { say } from '../sentences.js';
import { Unspellable, type Pair, type Spelling } from './styles.js';

/** A declared name of a query or a form. */
export interface WireField {
  readonly name: string;
  readonly shape?: Shape;
  /** Unset where an object goes as one value. */
  readonly spelling?: Spelling;
}

/** The place that a declared name has at the upstream. */
interface Claim {
  readonly steps: readonly string[];
  readonly nests: boolean;
}

/** Where qs, Rails or PHP puts a key's value. PHP ends a name at a NUL, and reads a dot or a space in its first step as _. */
function stepsOf(key: string): string[] {
  const [root = '', ...rest] = foldCase(key.replace(/\0.*/s, ''))
    .split(/[[\]]/)
    .map((step) => step.trim())
    .filter(Boolean);
  return [root.replace(/[ .]/g, '_'), ...rest];
}

const overlap = (a: readonly string[], b: readonly string[]): boolean =>
  a.every((step, index) => step === (b[index] ?? step));

const spreadsKeys = ({ style = 'form', explode = style === 'form', json }: Spelling): boolean =>
  explode && !json && style !== 'deepObject';

/** The names of one query or form. Rules know a value by its name, so no other key may reach the upstream as that name. */
export class WireNames {
  private known?: { taken: Set<string>; claims: Map<string, Claim[]> };

  /** `fields` is asked only once a key is in doubt, which no key of a plain call is. */
  constructor(
    private readonly fields: () => WireField[],
    private readonly given: readonly string[],
  ) {}

  /** Gives back the pairs that spell one field, or throws. */
  own(field: WireField, isDeclared: boolean, pairs: Pair[]): Pair[] {
    if (!isDeclared) this.checkUndeclared(field.name);
    for (const [key] of pairs) {
      if (key === field.name) continue;
      if (this.names.taken.has(foldCase(key))) refuse(key);
      if (field.spelling?.style === 'deepObject') {
        const depth = stepsOf(field.name).length;
        this.checkClaims(key, stepsOf(key), ({ steps }) => steps.length > depth);
      } else if (!field.shape?.declared.has(key)) this.checkUndeclared(key);
    }
    return pairs;
  }

  private checkUndeclared(key: string): void {
    const steps = stepsOf(key);
    const [root = ''] = steps;
    this.checkClaims(key, steps);
    if (root !== foldCase(key) && this.names.taken.has(root)) refuse(key);
    // PHP reads a bracket that is never closed as _.
    if (/^[^\]]*\[[^\]]*$/.test(key)) this.checkClaims(key, stepsOf(key.replaceAll('[', '_')));
    // Spring and ASP.NET read a.b as a member of a. Beside a plain value it is a name of its own, as Solr's facet.field is.
    if (key.includes('.')) this.checkClaims(key, stepsOf(key.replaceAll('.', '[')), ({ nests }) => nests);
  }

  private checkClaims(
    key: string,
    steps: readonly string[],
    counts: (claim: Claim) => boolean = () => true,
  ): void {
    if (this.names.claims.get(steps[0] ?? '')?.some((claim) => counts(claim) && overlap(claim.steps, steps)))
      refuse(key);
  }

  private get names(): NonNullable<WireNames['known']> {
    if (this.known) return this.known;
    const fields = this.fields();
    const members = fields.flatMap(({ shape, spelling }): WireField[] =>
      shape && spelling && spreadsKeys(spelling)
        ? [...shape.declared].map((name) => ({ name, shape: shape.child(name) }))
        : [],
    );
    const claims = new Map<string, Claim[]>();
    for (const { name, shape } of [...fields, ...members]) {
      const steps = stepsOf(name);
      const [root = ''] = steps;
      const nests = steps.length > 1 || shape?.types?.has('object') === true;
      (claims.get(root) ?? claims.set(root, []).get(root))?.push({ steps, nests });
    }
    return (this.known = {
      taken: new Set([...this.given, ...fields.map(({ name }) => name)].map(foldCase)),
      claims,
    });
  }
}

function refuse(key: string): never {
  throw new Unspellable(say('key_of_other_argument', { key }));
}
