const [quote, backslash] = [0x22, 0x5c];

/** Bytes of heap for what each of these characters starts. They count in strings too, which may hold JSON. */
const heapBytes = new Uint8Array(256);
for (const [char, bytes] of Object.entries({ '{': 64, '[': 48, ',': 16, ':': 16 }))
  heapBytes[char.charCodeAt(0)] = bytes;

/** Estimates, a chunk at a time, the memory that JSON takes once it is parsed. `[{},{}]` takes 25 times its size. */
export class MemoryEstimate {
  private inString = false;
  private escaped = false;

  /** `copies`: how many times each string is in memory at once. */
  constructor(private readonly copies: number) {}

  of(chunk: Uint8Array): number {
    let { inString, escaped } = this;
    let [heap, strings] = [0, 0];
    for (let index = 0; index < chunk.length; index++) {
      const byte = chunk[index] ?? 0;
      heap += heapBytes[byte] ?? 0;
      if (inString) strings++;
      if (byte === quote && !escaped) inString = !inString;
      escaped = byte === backslash && !escaped;
    }
    Object.assign(this, { inString, escaped });
    return chunk.length + heap + (this.copies - 1) * strings;
  }
}
