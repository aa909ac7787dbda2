import { randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import fc from 'fast-check';
import { decryptBackup, encryptDump } from '../../apps/cli/src/backup/encryption.js';
import { Keyring } from '../../libs/platform/src/keyring.js';

const keyring = new Keyring('A'.repeat(43));
const [header, chunk, tag] = [82, 65_536, 16];
const seeded = { seed: Number(process.env.SEED ?? 1), numRuns: 100 };

function inPieces(bytes: Buffer, size = 50_000) {
  const count = Math.ceil(bytes.length / size);
  return Readable.from(Array.from({ length: count }, (_, n) => bytes.subarray(n * size, (n + 1) * size)));
}
const encrypt = (dump: Buffer, size?: number) => buffer(encryptDump(keyring, inPieces(dump, size)));
const decrypt = (file: Buffer, size?: number, key = keyring) =>
  buffer(decryptBackup(key, inPieces(file, size)));

test('a dump of any length comes back whole, however it arrives', () =>
  fc.assert(
    fc.asyncProperty(
      fc.nat(3),
      fc.integer({ min: -2, max: 2 }),
      fc.integer({ min: 500, max: 200_000 }),
      async (chunks, more, size) => {
        const dump = randomBytes(Math.max(0, chunks * chunk + more));
        expect((await decrypt(await encrypt(dump, size), size)).equals(dump)).toBe(true);
      },
    ),
    seeded,
  ));

test('a changed bit, a cut, an addition or another order is refused, and not blamed on the key', async () => {
  const dump = randomBytes(2 * chunk + 100);
  const [file, other] = [await encrypt(dump), await encrypt(dump)];
  const refused = (bytes: Buffer) =>
    expect(decrypt(bytes)).rejects.toThrow(/damaged|not an encrypted backup/);
  const place = fc.oneof(fc.nat(header), fc.nat(file.length - 1));
  await fc.assert(
    fc.asyncProperty(place, fc.nat(7), async (at, bit) => {
      const changed = Buffer.from(file);
      changed[at] ^= 1 << bit;
      await refused(changed);
      await refused(file.subarray(0, at));
    }),
    seeded,
  );
  const part = (of: Buffer, n: number) => of.subarray(header + n * (chunk + tag)).subarray(0, chunk + tag);
  const [a, b, c] = [0, 1, 2].map((n) => part(file, n));
  const fileOf = (parts: Buffer[]) => Buffer.concat([file.subarray(0, header), ...parts]);
  expect(fileOf([a, b, c]).equals(file)).toBe(true);
  for (const parts of [
    [],
    [a],
    [a, b],
    [b, a, c],
    [a, c],
    [a, a, b, c],
    [a, b, c, c],
    [a, part(other, 1), c],
  ])
    await refused(fileOf(parts));
  await expect(decrypt(file, undefined, new Keyring('B'.repeat(43)))).rejects.toThrow('another secret key');
});
