import type { Format } from 'ajv';
import { fullFormats } from 'ajv-formats/dist/formats.js';
import { limits } from '#kernel';

/** The formats that are checked, each with an example for the model. Any other is only a hint. */
export const formatExamples: Readonly<Record<string, string>> = {
  date: '2027-01-31',
  'date-time': '2027-01-31T09:30:00+08:00',
  time: '09:30:00',
  duration: 'P1DT2H',
  email: 'name@example.com',
  hostname: 'example.com',
  ipv4: '192.0.2.1',
  ipv6: '2001:db8::1',
  uri: 'https://example.com/page',
  uuid: '0190a5c2-7e1b-7c3d-9a4f-2b6e8d1f0c35',
};

// People who write `format: time` mean a time of day, where the standard also demands seconds and an offset.
const timeOfDay = /^([01]\d|2[0-3]):[0-5]\d(:([0-5]\d|60)(\.\d+)?)?(z|[+-]\d\d:?\d\d)?$/i;

function bounded(format: Format | undefined): (text: string) => boolean {
  const check = typeof format === 'object' && 'validate' in format ? format.validate : format;
  const fits =
    check instanceof RegExp ? (text: string) => check.test(text) : (check as (text: string) => boolean);
  // A data: URI is often longer than the bound, so only its start is checked.
  return (text) =>
    text.startsWith('data:')
      ? fits(text.split(',', 1).join().slice(0, 256))
      : text.length <= limits.formatCharsMax && fits(text);
}

// Python and Java write fractions of a second, which ISO 8601 has and the standard leaves out.
const duration = (text: string): boolean =>
  (fullFormats.duration as RegExp).test(text.replace(/(?<=\d)\.\d+S$/, 'S'));

const standard: Record<string, Format> = { ...fullFormats, time: timeOfDay, duration };

export const formats = Object.fromEntries(
  Object.keys(formatExamples).map((name) => [name, bounded(standard[name])]),
);
