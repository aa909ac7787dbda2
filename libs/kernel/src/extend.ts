/** `{ ...base, ...more }` for code that runs once a call or a record. Node 20 makes a new hidden class each time a spread is followed by a new key. */
export const extend = <A extends object, const B extends object>(base: A, more: B): Omit<A, keyof B> & B =>
  Object.assign({}, base, more);
