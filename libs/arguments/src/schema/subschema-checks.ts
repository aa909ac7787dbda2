import { isObject, type Json, type JsonObject } from '#kernel';
import type { Check, Compiled, Evaluated, Evaluation } from './evaluation.js';
import { listAt, mapAt } from './keywords.js';
import { meantBranches } from './meant-branches.js';
import { eachPresent, matches, type Compiler, type Keyword } from './value-checks.js';

const compileMap = (node: JsonObject, keyword: string, { schema }: Compiler): Map<string, Compiled> =>
  new Map(Object.entries(mapAt(node, keyword)).map(([name, child]) => [name, schema(child)]));

function union(keyword: 'anyOf' | 'oneOf'): Keyword {
  return (operand, node, compiler) => {
    const branches = listAt(node, keyword).map(compiler.schema);
    const meantBy = meantBranches(listAt(node, keyword), compiler);
    return (value, evaluation, evaluated) => {
      // Every branch that fits counts towards what is evaluated.
      const enough = keyword === 'oneOf' ? 2 : evaluated ? Infinity : 1;
      let passing = 0;
      for (const branch of branches)
        if (evaluation.attempt(branch, value, evaluated) && ++passing === enough) break;
      if (passing > 1 && keyword === 'oneOf')
        return evaluation.fail(keyword, operand, { passingSchemas: passing });
      if (passing > 0) return true;
      if (evaluation.errors)
        for (const branch of meantBy(value, evaluation)) evaluation.apply(branch, value, evaluated);
      return evaluation.fail(keyword, operand);
    };
  };
}

/** Checks the members that `isTaken` leaves. `param` is where an error names one that is forbidden. */
function otherMembers(
  keyword: string,
  param: string,
  operand: Json,
  others: Compiled,
  isTaken: (name: string, evaluation: Evaluation, evaluated?: Evaluated) => boolean,
): Check {
  return (value, evaluation, evaluated) =>
    !isObject(value) ||
    evaluation.every(Object.keys(value), (name) => {
      if (isTaken(name, evaluation, evaluated)) return true;
      if (operand !== false) return evaluation.descend(others, value[name] ?? null, name, evaluated);
      evaluated?.add(name);
      return evaluation.fail(keyword, operand, { [param]: name });
    });
}

/** The keywords that apply subschemas. The `unevaluated` ones are last, since they read what the others did. */
export const subschemaKeywords: Readonly<Record<string, Keyword>> = {
  $ref(_, node, compiler) {
    const target = compiler.target(node);
    return (value, evaluation, evaluated) =>
      evaluated ? evaluation.apply(target, value, evaluated) : evaluation.applyOnce(target, value);
  },
  not(operand, _, { schema }) {
    const forbidden = schema(operand);
    return (value, evaluation) => !evaluation.attempt(forbidden, value) || evaluation.fail('not', operand);
  },
  anyOf: union('anyOf'),
  oneOf: union('oneOf'),
  allOf(_, node, { schema }) {
    const parts = listAt(node, 'allOf').map(schema);
    return (value, evaluation, evaluated) =>
      evaluation.every(parts, (part) => evaluation.apply(part, value, evaluated));
  },
  if(operand, node, { schema }) {
    const [condition, yes, no] = [schema(operand), schema(node.then), schema(node.else)];
    return (value, evaluation, evaluated) =>
      evaluation.apply(evaluation.attempt(condition, value, evaluated) ? yes : no, value, evaluated) ||
      evaluation.fail('if', operand);
  },

  prefixItems(_, node, { schema }) {
    const slots = listAt(node, 'prefixItems').map(schema);
    return (value, evaluation, evaluated) =>
      !Array.isArray(value) ||
      evaluation.every(slots.slice(0, value.length), (slot, index) =>
        evaluation.descend(slot, value[index] ?? null, index, evaluated),
      );
  },
  items(operand, node, { schema }) {
    const [each, limit] = [schema(operand), listAt(node, 'prefixItems').length];
    return (value, evaluation, evaluated) => {
      if (!Array.isArray(value) || value.length <= limit) return true;
      if (operand === false) return evaluation.fail('items', operand, { limit });
      return evaluation.every(
        value,
        (item, index) => index < limit || evaluation.descend(each, item, index, evaluated),
      );
    };
  },
  contains(operand, node, { schema }) {
    const wanted = schema(operand);
    const [least, most] = [Number(node.minContains ?? 1), Number(node.maxContains ?? Infinity)];
    return (value, evaluation, evaluated) => {
      if (!Array.isArray(value)) return true;
      const marked = node.containsEvaluates === false ? undefined : evaluated;
      let found = 0;
      for (const [index, item] of value.entries()) {
        if (found >= least && most === Infinity && !marked) break;
        if (!evaluation.attempt(wanted, item)) continue;
        found++;
        marked?.add(index);
      }
      return (found >= least && found <= most) || evaluation.fail('contains', operand);
    };
  },

  propertyNames(operand, _, { schema }) {
    const allowed = schema(operand);
    return (value, evaluation) =>
      !isObject(value) ||
      evaluation.every(
        Object.keys(value),
        (name) => evaluation.attempt(allowed, name) || evaluation.fail('propertyNames', operand, {}, name),
      );
  },
  additionalProperties(operand, node, { schema, pattern }) {
    const listed = mapAt(node, 'properties');
    const patterns = Object.keys(mapAt(node, 'patternProperties')).map(pattern);
    return otherMembers(
      'additionalProperties',
      'additionalProperty',
      operand,
      schema(operand),
      (name, evaluation) =>
        Object.hasOwn(listed, name) || patterns.some((one) => matches(one, name, evaluation)),
    );
  },
  properties(_, node, compiler) {
    const each = eachPresent(compileMap(node, 'properties', compiler));
    return (value, evaluation, evaluated) =>
      !isObject(value) ||
      each(value, evaluation, (child, name) =>
        evaluation.descend(child, value[name] ?? null, name, evaluated),
      );
  },
  patternProperties(_, node, compiler) {
    const entries = [...compileMap(node, 'patternProperties', compiler)].map(
      ([source, child]) => [compiler.pattern(source), child] as const,
    );
    return (value, evaluation, evaluated) =>
      !isObject(value) ||
      evaluation.every(Object.keys(value), (name) =>
        evaluation.every(
          entries,
          ([pattern, child]) =>
            !matches(pattern, name, evaluation) ||
            evaluation.descend(child, value[name] ?? null, name, evaluated),
        ),
      );
  },
  dependentSchemas(_, node, compiler) {
    const each = eachPresent(compileMap(node, 'dependentSchemas', compiler));
    return (value, evaluation, evaluated) =>
      !isObject(value) || each(value, evaluation, (part) => evaluation.apply(part, value, evaluated));
  },

  unevaluatedProperties: (operand, _, { schema }) =>
    otherMembers(
      'unevaluatedProperties',
      'unevaluatedProperty',
      operand,
      schema(operand),
      (name, __, evaluated) => evaluated?.has(name) === true,
    ),
  unevaluatedItems(operand, _, { schema }) {
    const others = schema(operand);
    return (value, evaluation, evaluated) => {
      if (!Array.isArray(value)) return true;
      const limit = value.findIndex((__, index) => !evaluated?.has(index));
      // Where only the end of the list is too much, its length is the clearest thing to say.
      if (operand === false && limit === evaluated?.size)
        return evaluation.fail('unevaluatedItems', operand, { limit });
      return evaluation.every(
        value,
        (item, index) => evaluated?.has(index) === true || evaluation.descend(others, item, index, evaluated),
      );
    };
  },
};
