import { stringify } from 'yaml';
import { ExactNumber } from '#kernel';

// A rounded number in a schema would make a new version of the tool.
const exactNumber = {
  tag: 'tag:yaml.org,2002:float',
  default: true,
  identify: (value: unknown) => value instanceof ExactNumber,
  resolve: Number,
  stringify: ({ value }: { value: unknown }) => String(value),
};

/** Lines are not folded, so that a small change makes a small diff. */
export const writeYaml = (value: unknown): string =>
  stringify(value, {
    customTags: [exactNumber],
    aliasDuplicateObjects: false,
    lineWidth: 0,
    blockQuote: false,
    compat: 'yaml-1.1',
  }).slice(0, -1);
