import { stdioNameOf, type HttpBinding, type UpstreamKind } from '#contracts';
import type { Connector } from './connector.js';
import { asUpstreamSees, buildRequest } from './http/build-request.js';
import { checkBinding } from './http/check-binding.js';
import { HttpUpstream } from './http/http-connector.js';
import { McpUpstream } from './mcp/mcp-upstream.js';
import { ModelUpstream } from './model/model-upstream.js';
import { say } from './sentences.js';

const originOf = ({ url }: { url: string }): string => new URL(url).origin;

const ofEveryKind = ['maxConcurrent', 'tls', 'proxy'] as const;

const refuseStdio: Connector['checkEntry'] = ({ url }, refuse) => {
  if (stdioNameOf(url)) refuse('url', say('stdio_needs_mcp'));
};

const http: Connector<HttpBinding> = {
  settings: [...ofEveryKind, 'oauth', 'identity', 'nothingRanOn', 'failsWhen'],
  importsFrom: 'openapi',
  checkEntry: refuseStdio,
  secretScope: originOf,
  connect: (access, { failsWhen }) => new HttpUpstream(access, failsWhen),
  checkBinding,
  argumentsAsSent: asUpstreamSees,
  canSend: (binding, args, parameters) => buildRequest('', binding, args, parameters).ok,
};

const mcp: Connector = {
  settings: [
    ...ofEveryKind,
    'oauth',
    'identity',
    'nothingRanOn',
    'trustAnnotations',
    'sessions',
    'checkSeconds',
  ],
  importsFrom: 'listTools',
  checkEntry(entry, refuse) {
    if (!stdioNameOf(entry.url)) return;
    for (const field of ['headers', 'query', 'tls', 'proxy', 'oauth', 'identity'] as const)
      if (entry[field] !== undefined) refuse(field, say('not_sent_to_stdio'));
    if (entry.nothingRanOn) refuse('nothingRanOn', say('stdio_has_no_statuses'));
  },
  secretScope: originOf,
  connect: (access, { name, sessions }, revision) =>
    new McpUpstream(access, { name, revision, shared: sessions === 'shared' }),
};

const model: Connector = {
  settings: [...ofEveryKind, 'api'],
  checkEntry(entry, refuse) {
    refuseStdio(entry, refuse);
    if (/\/(chat\/completions|responses)\/?$/.test(entry.url)) refuse('url', say('needs_base_url'));
  },
  secretScope: originOf,
  connect: (access, { api = 'chat' }) => new ModelUpstream(access, api),
};

export const connectors: Readonly<Record<UpstreamKind, Connector>> = { http, mcp, model };
