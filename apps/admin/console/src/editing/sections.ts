import type { ComponentType } from 'react';
import type { Page, ToolView } from '#contracts';
import type { JsonObject } from '#kernel';
import { ApiError, send, toolPath } from '../api/client.js';
import { t, type Phrase } from '../i18n/index.js';
import { AgentFields, MappingFields, PrincipalFields, UpstreamFields } from './other-fields.js';
import { RoleFields } from './rule-fields.js';
import { ToolFields } from './tool-fields.js';

/** One section of the manifest, as the editor needs it. */
export interface Section {
  readonly newTitle: Phrase;
  readonly Fields: ComponentType;
  readonly blank: JsonObject;
  /** Whether a change can alter how calls are decided. */
  readonly previews?: boolean;
  read(name: string): Promise<JsonObject>;
  /** Where to go after a save. */
  placeOf(name: string): string;
}

const read = <T = JsonObject>(list: string, name: string): Promise<T> =>
  send<T>({ path: `/api/${list}/${encodeURIComponent(name)}` });

const without = (view: object, names: readonly string[]): JsonObject =>
  Object.fromEntries(Object.entries(view as JsonObject).filter(([name]) => !names.includes(name)));

export const sections: Readonly<Record<string, Section>> = {
  tools: {
    newTitle: 'New tool',
    Fields: ToolFields,
    blank: { parameters: { type: 'object', properties: {} }, http: { method: 'POST', path: '/' } },
    previews: true,
    async read(name) {
      const tool = await read<ToolView>('tools', name);
      const newest = tool.versions.findLast(({ state }) => state !== 'retired') ?? tool.versions.at(-1);
      return without({ ...tool, ...newest }, [
        'retired',
        'vanished',
        'stable',
        'versions',
        'rollout',
        'version',
        'state',
        'nextStates',
        'createdAt',
        'createdBy',
      ]);
    },
    placeOf: (name) => (name ? toolPath(name) : '/tools'),
  },
  roles: {
    newTitle: 'New role',
    Fields: RoleFields,
    blank: { rules: [{ decision: 'allow' }] },
    previews: true,
    read: (name) => read('roles', name),
    placeOf: () => '/access/roles',
  },
  principals: {
    newTitle: 'New principal',
    Fields: PrincipalFields,
    blank: { attributes: {} },
    previews: true,
    read: (name) => read('principals', name),
    placeOf: (name) => `/access?principal=${name}`,
  },
  ssoMappings: {
    newTitle: 'New SSO mapping',
    Fields: MappingFields,
    blank: { match: { groups: [] }, attributes: {} },
    previews: true,
    async read(name) {
      const found = (await send<Page<JsonObject>>({ path: '/api/sso-mappings' })).items.find(
        (mapping) => mapping.name === name,
      );
      if (!found)
        throw new ApiError({ code: 'not_found', message: t('There is no SSO mapping {name}.', { name }) });
      return found;
    },
    placeOf: () => '/access/sign-in',
  },
  upstreams: {
    newTitle: 'New upstream',
    Fields: UpstreamFields,
    blank: { kind: 'http' },
    read: async (name) => without(await read('upstreams', name), ['headerNames', 'check']),
    placeOf: () => '/upstreams',
  },
  agents: {
    newTitle: 'New agent',
    Fields: AgentFields,
    blank: {},
    read: (name) => read('agents', name),
    placeOf: () => '/agents',
  },
};
