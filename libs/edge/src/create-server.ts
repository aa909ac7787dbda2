import type { AddressInfo } from 'node:net';
import { Module, type Type } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { FastifyAdapter, type NestFastifyApplication } from '@nestjs/platform-fastify';
import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import { fail, limits, writeJson } from '#kernel';
import type { Stop } from '#platform';
import { guardRoutes } from './access.js';
import { serveDocumentation } from './documentation.js';
import { FailureFilter, sendFailure } from './failures.js';
import { HealthController } from './health.controller.js';
import { boundHeldBytes } from './held-bytes.js';
import { ContractPipe } from './inputs.js';
import type { Runtime } from './runtime/runtime.js';
import { say } from './sentences.js';
import { Strangers } from './strangers.js';
import { queueFairly } from './queue-fairly.js';

export interface Api {
  readonly title: string;
  readonly module: Type;
  /** A browser sends its cookie to every port of a host, and only the console's server may act on it. */
  readonly takesSessions?: boolean;
  /** It takes callers' traffic, and so sheds load and drops silent connections. The admin API may work for hours on one answer. */
  readonly carriesCalls?: boolean;
  /** Gives the URL by which a request is routed. */
  readonly normalizeUrl?: (url: string) => string;
  /** A folder to serve as /assets. Its files' names change with their contents. */
  readonly assets?: string;
}

export interface Server {
  /** Returns the port, which matters where 0 was asked for. */
  listen(host: string, port: number): Promise<number>;
  /** Lets requests in progress finish. */
  readonly close: Stop;
}

@Module({ controllers: [HealthController] })
class EdgeModule {}

export async function createServer(api: Api, runtime: Runtime): Promise<Server> {
  const strangers = new Strangers();
  const { normalizeUrl } = api;
  const adapter = new FastifyAdapter({
    http: { headersTimeout: limits.headersReceiveMs, connectionsCheckingInterval: 1000 },
    requestTimeout: limits.requestReceiveMs,
    connectionTimeout: api.carriesCalls ? limits.connectionSilentMsMax : 0,
    // Its own 503 has another shape than our errors, and a request that got here can still be served.
    return503OnClosing: false,
    skipMiddie: true,
    rewriteUrl: normalizeUrl && (({ url = '' }) => normalizeUrl(url)),
    // A model can invent a long tool name, and that call is recorded too.
    routerOptions: { maxParamLength: limits.urlCharsMax },
    frameworkErrors: (_error: unknown, request: FastifyRequest, reply: FastifyReply) =>
      strangers.refuse(request, () =>
        sendFailure(reply, fail('invalid_request', say('url_malformed')).error),
      ),
  });
  const fastify = adapter.getInstance<FastifyInstance>();
  fastify.decorate('sendsWording', api.takesSessions ?? false);
  fastify.server.maxConnections = limits.connectionsMax;
  guardRoutes(fastify, runtime, strangers, api.takesSessions ?? false);
  if (api.carriesCalls) {
    queueFairly(fastify, runtime.platform.events);
    boundHeldBytes(fastify, runtime.platform);
  }
  // So that clients move on by themselves, and none sends on a connection just as it is closed.
  fastify.addHook('onSend', (_request, reply, _payload, done) => {
    if (runtime.readiness.leaving) void reply.header('connection', 'close');
    done();
  });
  if (api.takesSessions) {
    fastify.addHook('onRequest', (request, reply, done) => {
      // A browser would otherwise keep payloads on its disk after a sign-out.
      void reply.headers({ 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' });
      // Taken before anything is read, so the answer holds every change up to it.
      if (request.caller) void reply.header('toolgate-revision', runtime.snapshots.current.revision);
      done();
    });
  }
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('*', { parseAs: 'buffer' }, (_request, body, done) => done(null, body));
  fastify.setReplySerializer(writeJson);

  const providers = runtime.shared;
  const root = { module: EdgeModule, global: true, imports: [api.module], providers, exports: providers };
  const app = await NestFactory.create<NestFastifyApplication>(root, adapter, {
    logger: false,
    bodyParser: false,
    abortOnError: false,
  });
  app.useGlobalPipes(new ContractPipe()).useGlobalFilters(new FailureFilter(runtime.platform));
  serveDocumentation(app, api.title);
  if (api.assets)
    app.useStaticAssets({
      root: api.assets,
      prefix: '/assets/',
      preCompressed: true,
      immutable: true,
      maxAge: '1y',
      decorateReply: false,
    });
  await app.init();
  await fastify.ready();

  return {
    async listen(host, port) {
      await fastify.listen({ port, host, backlog: limits.acceptBacklog });
      return (fastify.server.address() as AddressInfo).port;
    },
    async close() {
      // A keep-alive connection that falls idle during the drain would otherwise hold it open.
      const timer = setInterval(() => {
        strangers.close();
        fastify.server.closeIdleConnections();
      }, 50);
      await app.close().finally(() => clearInterval(timer));
    },
  };
}
