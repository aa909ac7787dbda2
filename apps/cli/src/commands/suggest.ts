import type { Manifest } from '#contracts';
import { print, say } from '../client/print.js';
import { ask, toolPath, type RemoteOptions } from '../client/request.js';
import { writeYaml } from '../client/write-yaml.js';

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
    say(writeYaml(patch));
  });
}
