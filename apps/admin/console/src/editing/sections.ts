import type { ComponentType } from 'react';
import type { Page, ToolView, UpstreamView } from '#contracts';
import { objectIn, textIn, type JsonObject } from '#kernel';
import { ApiError, send, toolPath } from '../api/client.js';
import { t, type Phrase } from '../i18n/index.js';
import { word } from '../i18n/words.js';
import { AgentFields, MappingFields, PrincipalFields } from './other-fields.js';
import { RoleFields } from './rule-fields.js';
import { ToolFields } from './tool-fields.js';
import { UpstreamFields } from './upstream-fields.js';

/** An entry as it is stored. */
export interface Opened {
  readonly entry: JsonObject;
  /** What the form cannot show of it. */
  readonly note?: string;
  /** What saving this draft would destroy, if anything. */
  readonly loss?: (draft: JsonObject) => string | undefined;
}

/** One section of the manifest, as the editor needs it. */
export interface Section {
  readonly newTitle: Phrase;
  readonly Fields: ComponentType;
  readonly blank: JsonObject;
  /** Whether a change can alter how calls are decided. */
  readonly previews?: boolean;
  open(name: string): Promise<Opened>;
  /** Where to go after a save. */
  placeOf(name: string): string;
}

const read = <T = JsonObject>(list: string, name: string): Promise<T> =>
  send<T>({ path: `/api/${list}/${encodeURIComponent(name)}` });

const openIn =
  (list: string) =>
  async (name: string): Promise<Opened> => ({ entry: await read(list, name) });

const without = (view: object, names: readonly string[]): JsonObject =>
  Object.fromEntries(Object.entries(view as JsonObject).filter(([name]) => !names.includes(name)));

async function openTool(name: string): Promise<Opened> {
  const tool = await read<ToolView>('tools', name);
  // Never one that was taken back, which an edit of something else would bring in again.
  const base =
    tool.versions.findLast(({ state }) => ['held', 'candidate', 'stable'].includes(state)) ??
    tool.versions.at(-1);
  const ofView = ['retired', 'vanished', 'stable', 'versions', 'rollout'];
  const ofVersion = ['version', 'state', 'nextStates', 'createdAt', 'createdBy', 'lostEdits'];
  return {
    entry: without({ ...tool, ...base }, [...ofView, ...ofVersion]),
    note: base && t('Starts from v{version} ({state}).', { version: base.version, state: word(base.state) }),
  };
}

async function openUpstream(name: string): Promise<Opened> {
  const upstream = await read<UpstreamView>('upstreams', name);
  const originOf = (url: string): string => (URL.canParse(url) ? new URL(url).origin : url);
  return {
    entry: without(upstream, ['headerNames', 'check']),
    note:
      upstream.headerNames.length > 0
        ? t('Stored headers: {names}.', { names: upstream.headerNames.join(', ') })
        : undefined,
    loss({ url, headers }) {
      if (!headers && originOf(textIn(url)) === originOf(upstream.url)) return undefined;
      const given = Object.keys(objectIn(headers)).map((header) => header.toLowerCase());
      const names = upstream.headerNames.filter((header) => !given.includes(header.toLowerCase())).join(', ');
      return names && t('Drop the stored headers {names}?', { names });
    },
  };
}

export const sections: Readonly<Record<string, Section>> = {
  tools: {
    newTitle: 'New tool',
    Fields: ToolFields,
    blank: { parameters: { type: 'object', properties: {} }, http: { method: 'POST', path: '/' } },
    previews: true,
    open: openTool,
    placeOf: (name) => (name ? toolPath(name) : '/tools'),
  },
  roles: {
    newTitle: 'New role',
    Fields: RoleFields,
    blank: { rules: [{ decision: 'allow' }] },
    previews: true,
    open: openIn('roles'),
    placeOf: () => '/access/roles',
  },
  principals: {
    newTitle: 'New principal',
    Fields: PrincipalFields,
    blank: { attributes: {} },
    previews: true,
    open: openIn('principals'),
    placeOf: (name) => `/access?principal=${name}`,
  },
  ssoMappings: {
    newTitle: 'New SSO mapping',
    Fields: MappingFields,
    blank: { match: { groups: [] }, attributes: {} },
    previews: true,
    async open(name) {
      const found = (await send<Page<JsonObject>>({ path: '/api/sso-mappings' })).items.find(
        (mapping) => mapping.name === name,
      );
      if (!found)
        throw new ApiError({ code: 'not_found', message: t('There is no SSO mapping {name}.', { name }) });
      return { entry: found };
    },
    placeOf: () => '/access/sign-in',
  },
  upstreams: {
    newTitle: 'New upstream',
    Fields: UpstreamFields,
    blank: { kind: 'http' },
    open: openUpstream,
    placeOf: () => '/upstreams',
  },
  agents: {
    newTitle: 'New agent',
    Fields: AgentFields,
    blank: {},
    open: openIn('agents'),
    placeOf: () => '/agents',
  },
};
