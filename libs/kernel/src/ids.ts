const poolBytes = 4096;
let pool: Buffer | undefined;
let drawn = 0;

/** A few random bytes. They are made in bulk, since each request to OpenSSL costs microseconds. */
export function drawRandom(bytes: number): Buffer {
  if (!pool || drawn + bytes > poolBytes) {
    pool = crypto.getRandomValues(Buffer.alloc(poolBytes));
    drawn = 0;
  }
  return pool.subarray(drawn, (drawn += bytes));
}

const counterEnd = 0x1000;
let [lastMs, counter, start] = [0, 0, ''];

/** A UUIDv7 with a counter, so this process's ids sort in the order in which it made them. Its last 62 bits are random. */
export function newId(): string {
  const now = Date.now();
  if (now > lastMs || ++counter === counterEnd) {
    lastMs = Math.max(now, lastMs + 1);
    counter = 0;
    start = firstIdAt(lastMs).slice(0, 14);
  }
  const random = drawRandom(8);
  // The variant's two bits.
  random[0] = 0x80 | (random.readUInt8(0) >> 2);
  const tail = random.toString('hex');
  return `${start}${(0x7000 + counter).toString(16)}-${tail.slice(0, 4)}-${tail.slice(4)}`;
}

export const isId = (text: string): boolean => /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(text);

export const timeOfId = (id: string): Date => new Date(parseInt(id.slice(0, 8) + id.slice(9, 13), 16));

/** Sorts before every id made at `time` or later, and after every earlier one. */
export function firstIdAt(time: Date | number): string {
  const hex = Math.max(0, Math.floor(Number(time)))
    .toString(16)
    .padStart(12, '0');
  return `${hex.slice(0, 8)}-${hex.slice(8)}-0000-0000-000000000000`;
}
