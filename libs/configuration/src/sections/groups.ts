import type { GroupEntry } from '#contracts';
import { say } from '../sentences.js';
import { fromDefinition, plainSection } from './section.js';

/** An entry only describes its group. Tools join one by naming it, described or not. */
export const groups = plainSection<GroupEntry>({
  kind: 'group',
  noun: say('noun_group'),
  table: 'tool_groups',
  find: async (db, query) => (await db.toolGroup.findMany(query)).map(fromDefinition<GroupEntry>),
});
