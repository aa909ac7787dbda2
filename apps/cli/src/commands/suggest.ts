import { stringify } from 'yaml';
import type { Manifest } from '#contracts';
import { ExactNumber } from '#kernel';
import { print, say } from '../client/print.js';
import { ask, toolPath, type RemoteOptions } from '../client/request.js';

export interface SuggestOptions extends RemoteOptions {
  readonly agent: string;
}

export async function suggest(tool: string, options: SuggestOptions): Promise<void> {
  const answer = await ask<Manifest>('admin', options, {
    method: 'POST',
    path: `${toolPath(tool)}/suggest`,
    body: { agent: options.agent },
  });
  print(answer, options, (patch) => {
    say(`# A model proposed the new keywords and examples. Review them, then: toolgate apply FILE`);
    say(stringify(patch, { customTags: [exactNumber], aliasDuplicateObjects: false }).trimEnd());
  });
}

// A rounded number in the schema would make a new version of the tool.
const exactNumber = {
  tag: 'tag:yaml.org,2002:float',
  default: true,
  identify: (value: unknown) => value instanceof ExactNumber,
  resolve: Number,
  stringify: ({ value }: { value: unknown }) => String(value),
};
