import type { Attributes } from '@opentelemetry/api';
import type { SpanExporter } from '@opentelemetry/sdk-trace-base';
import { limits, messageOf, unlessAborted } from '#kernel';
import type { EventCounter } from './event-counter.js';
import type { Stop } from './every.js';
import { packageVersion } from './package.js';

/** Where in a trace some work belongs. */
export interface Trace {
  readonly traceId: string;
  /** Of the span above it, where there is one. */
  readonly traceparent?: string;
}

export interface Ending {
  readonly name: string;
  /** Never arguments, results or messages. */
  readonly attributes: Attributes;
  readonly failed: boolean;
}

export interface Tracer {
  span<T>(
    kind: 'SERVER' | 'CONSUMER' | 'CLIENT',
    parent: Trace,
    work: (own: Trace) => Promise<T>,
    describe: (value: T) => Ending,
  ): Promise<T>;
  readonly close: Stop;
}

/** A caller's own traceparent still reaches the upstream. */
export const noTracer: Tracer = {
  span: (_kind, parent, work) => work(parent),
  close: () => Promise.resolve(),
};

const exporters = {
  'http/json': () => import('@opentelemetry/exporter-trace-otlp-http'),
  'http/protobuf': () => import('@opentelemetry/exporter-trace-otlp-proto'),
};

export type TraceProtocol = keyof typeof exporters;

export const isTraceProtocol = (name: string): name is TraceProtocol => Object.hasOwn(exporters, name);

/** Exports over OTLP. The SDK reads its own OTEL_ variables. */
export async function startTracer(protocol: TraceProtocol, events: EventCounter): Promise<Tracer> {
  const [api, sdk, { OTLPTraceExporter }, { detectResources, envDetector, resourceFromAttributes }] =
    await Promise.all([
      import('@opentelemetry/api'),
      import('@opentelemetry/sdk-trace-base'),
      exporters[protocol](),
      import('@opentelemetry/resources'),
    ]);
  // The SDK tells nobody of spans that it drops.
  class Exporter extends OTLPTraceExporter {
    override export(...[spans, done]: Parameters<SpanExporter['export']>): void {
      super.export(spans, (result) => {
        if (result.error) events.note('traces_lost', { cause: messageOf(result.error) });
        done(result);
      });
    }
  }
  let startingIn = '';
  const provider = new sdk.BasicTracerProvider({
    resource: resourceFromAttributes({ 'service.name': 'toolgate', 'service.version': packageVersion }).merge(
      detectResources({ detectors: [envDetector] }),
    ),
    spanProcessors: [new sdk.BatchSpanProcessor(new Exporter())],
    // A root span takes the id that the record has.
    idGenerator: {
      generateTraceId: () => startingIn,
      generateSpanId: new sdk.RandomIdGenerator().generateSpanId,
    },
  });
  const tracer = provider.getTracer('toolgate');
  return {
    async span(kind, { traceId, traceparent }, work, describe) {
      const [, , spanId, flags = ''] = traceparent?.split('-') ?? [];
      const above = spanId && { traceId, spanId, traceFlags: parseInt(flags, 16), isRemote: true };
      startingIn = traceId;
      const span = tracer.startSpan(
        'toolgate',
        { kind: api.SpanKind[kind] },
        above ? api.trace.setSpanContext(api.ROOT_CONTEXT, above) : api.ROOT_CONTEXT,
      );
      const own = span.spanContext();
      let failed = true;
      try {
        const value = await work({
          traceId,
          traceparent: `00-${traceId}-${own.spanId}-0${own.traceFlags & 1}`,
        });
        const ending = describe(value);
        span.updateName(ending.name).setAttributes(ending.attributes);
        failed = ending.failed;
        return value;
      } finally {
        if (failed) span.setStatus({ code: api.SpanStatusCode.ERROR });
        span.end();
      }
    },
    async close() {
      const patience = AbortSignal.timeout(limits.lastTracesMsMax);
      await unlessAborted(
        provider.shutdown().catch(() => undefined),
        patience,
      );
      if (patience.aborted)
        events.note('traces_lost', { cause: 'The collector did not answer before the stop.' });
    },
  };
}
