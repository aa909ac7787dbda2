import type { ComponentType } from 'react';
import type { Page, ToolView, UpstreamView } from '#contracts';
import type { JsonObject } from '#kernel';
import { ApiError, revisionOf, send, toolPath } from '../api/client.js';
import { t, type Phrase } from '../i18n/index.js';
import { servedOf, workingOf } from '../ui/tool-marks.js';
import { AgentFields, MappingFields, PrincipalFields } from './other-fields.js';
import { RoleFields } from './rule-fields.js';
import { entryOf, toolToSave, without } from './tool-entry.js';
import { ToolFields } from './tool-fields.js';
import { UpstreamFields } from './upstream-fields.js';
import { lossOfSecrets, replaceSecrets, type StoredNames } from './upstream-secrets.js';

/** An entry as it is stored. */
export interface Opened {
  readonly entry: JsonObject;
  /** At which it was read. */
  readonly revision: number;
  /** What the form cannot show of it. */
  readonly note?: readonly [Phrase, Record<string, string | number>];
  /** Of a tool: the version that is served, where the entry is of another. */
  readonly served?: number;
  readonly retired?: boolean;
  /** Of an upstream's secrets. */
  readonly stored?: StoredNames;
}

/** One section of the manifest, as the editor needs it. */
export interface Section {
  readonly newTitle: Phrase;
  readonly Fields: ComponentType;
  readonly blank: JsonObject;
  /** Whether a change can alter how calls are decided. */
  readonly previews?: boolean;
  /** `served`: a tool's served version, even where a newer one waits. */
  open(name: string, served: boolean): Promise<Opened>;
  /** The entry that the form stands for, where that is not the draft itself. */
  readonly toSave?: (draft: JsonObject) => JsonObject;
  /** What saving this draft would destroy, if anything. */
  readonly loss?: (draft: JsonObject, opened: Opened) => string | undefined;
  /** For a section with secrets: what of a draft may be written to the browser's storage. */
  readonly withoutSecrets?: (draft: JsonObject) => JsonObject;
  /** Where to go after a save. */
  placeOf(name: string): string;
}

const read = <T = JsonObject>(list: string, name: string): Promise<T> =>
  send<T>({ path: `/api/${list}/${encodeURIComponent(name)}` });

const openIn =
  (list: string) =>
  async (name: string): Promise<Opened> => {
    const entry = await read(list, name);
    return { entry, revision: revisionOf(entry) };
  };

async function openTool(name: string, served: boolean): Promise<Opened> {
  const tool = await read<ToolView>('tools', name);
  const stable = tool.versions.find(({ state }) => state === 'stable');
  const base = (served ? stable : undefined) ?? workingOf(tool) ?? servedOf(tool);
  return {
    entry: { ...entryOf(tool, base), ...(tool.retired && { release: 'hold' }) },
    retired: tool.retired,
    revision: revisionOf(tool),
    note: base && ['Starts from v{version} ({state}).', { version: base.version, state: base.state }],
    served: stable === base ? undefined : stable?.version,
  };
}

async function openUpstream(name: string): Promise<Opened> {
  const upstream = await read<UpstreamView>('upstreams', name);
  const { headerNames, queryNames = [] } = upstream;
  const names = [...headerNames, ...queryNames.map((parameter) => `?${parameter}`)].join(', ');
  return {
    entry: without(upstream, ['headerNames', 'queryNames', 'secretFiles', 'check']),
    revision: revisionOf(upstream),
    note: names ? ['Stored secrets: {names}.', { names }] : undefined,
    stored: { headers: headerNames, query: queryNames },
  };
}

export const sections: Readonly<Record<string, Section>> = {
  tools: {
    newTitle: 'New tool',
    Fields: ToolFields,
    blank: { parameters: { type: 'object', properties: {} }, http: { method: 'POST', path: '/' } },
    previews: true,
    open: openTool,
    toSave: toolToSave,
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
      return { entry: found, revision: revisionOf(found) };
    },
    placeOf: () => '/access/sign-in',
  },
  upstreams: {
    newTitle: 'New upstream',
    Fields: UpstreamFields,
    blank: { kind: 'http' },
    open: openUpstream,
    loss: (draft, { entry, stored }) => stored && lossOfSecrets(draft, entry, stored),
    withoutSecrets: (draft) => replaceSecrets(draft),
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
