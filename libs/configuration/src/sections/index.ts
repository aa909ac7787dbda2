import type { Manifest } from '#contracts';
import { agents } from './agents.js';
import { groups } from './groups.js';
import { principals } from './principals.js';
import { roles } from './roles.js';
import type { Named, Section, SectionName } from './section.js';
import { ssoMappings } from './sso-mappings.js';
import { tools } from './tools.js';
import { upstreams } from './upstreams.js';

/** Written and exported in this order, and retired in the reverse. Each takes the entries of its schema. */
export const sections = { upstreams, groups, tools, roles, principals, ssoMappings, agents } satisfies {
  [Name in SectionName]: Section<NonNullable<Manifest[Name]>[number], Named>;
};

export const allSections = Object.entries(sections) as [SectionName, Section][];
