import { canonicalJson, isObject, mapMembers, type Json } from '#kernel';

const drop = (): undefined => undefined;

/** The first type of each list, which is the likeliest. */
function singleTypes(value: Json): Json {
  if (Array.isArray(value)) return value.map(singleTypes);
  if (!isObject(value)) return value;
  const [type] = Array.isArray(value.type) ? value.type : [];
  const unfit = (key: string): boolean =>
    key === 'items' ? type !== 'array' : /[pP]roperties$|^required$/.test(key) && type !== 'object';
  const kept =
    type === undefined
      ? value
      : { ...Object.fromEntries(Object.entries(value).filter(([key]) => !unfit(key))), type };
  return mapMembers(kept, singleTypes);
}

/** What a run can do without, where a server's refusal names it. */
const concessions: readonly [field: string, named: RegExp, change: (value: Json) => Json | undefined][] = [
  // DeepSeek while it thinks. The prompt says the same in words.
  ['tool_choice', /tool.choice/i, drop],
  // Mistral takes no field that it does not know.
  ['stream_options', /stream_options|include_usage/, drop],
  ['user', /\(user\)$|Unknown name "user"/, drop],
  // Models that do not reason.
  ['include', /encrypted.content/i, drop],
  // Gemini's older schemas.
  ['tools', /Proto field is not repeating/, singleTypes],
];

/** Changes the body in place. False where nothing is left to give up. */
export function concede(body: Record<string, unknown>, refusal: string): boolean {
  return concessions.some(([field, named, change]) => {
    const before = body[field] as Json | undefined;
    if (before === undefined || !named.test(refusal)) return false;
    body[field] = change(before);
    return canonicalJson(body[field]) !== canonicalJson(before);
  });
}
