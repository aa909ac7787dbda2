import { z } from 'zod';
import { isTraceProtocol, type TraceProtocol } from './tracing.js';

/** Besides the endpoints. The SDK reads the name and the attributes itself. */
export const traceVariables = {
  OTEL_EXPORTER_OTLP_PROTOCOL: z.string().optional(),
  OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: z.string().optional(),
  OTEL_RESOURCE_ATTRIBUTES: z.string().optional(),
  OTEL_SERVICE_NAME: z.string().optional(),
  OTEL_SDK_DISABLED: z.string().optional(),
  OTEL_TRACES_EXPORTER: z.string().optional(),
};

type Variables = Partial<
  Record<
    keyof typeof traceVariables | 'OTEL_EXPORTER_OTLP_ENDPOINT' | 'OTEL_EXPORTER_OTLP_TRACES_ENDPOINT',
    string
  >
>;

/** With tracing off nothing is refused, since the variables may be meant for another program. */
export function traceSettings(
  env: Variables,
  context: z.RefinementCtx,
): { url?: string; protocol: TraceProtocol } {
  const url = env.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT ?? env.OTEL_EXPORTER_OTLP_ENDPOINT;
  const isOff =
    env.OTEL_SDK_DISABLED?.toLowerCase() === 'true' || env.OTEL_TRACES_EXPORTER?.toLowerCase() === 'none';
  if (!url || isOff) return { protocol: 'http/json' };
  const refuse = (name: keyof Variables, message: string): void =>
    context.addIssue({ code: 'custom', path: [name], message });

  // For one bad pair the SDK would drop them all, and say nothing.
  if (env.OTEL_RESOURCE_ATTRIBUTES?.split(',').some((pair) => pair.trim() && !isAttribute(pair)))
    refuse(
      'OTEL_RESOURCE_ATTRIBUTES',
      'must list key=value pairs, separated by commas. Percent-encode any , = or % in a key or a value, and keep each to 255 characters',
    );
  const variable = env.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL
    ? 'OTEL_EXPORTER_OTLP_TRACES_PROTOCOL'
    : 'OTEL_EXPORTER_OTLP_PROTOCOL';
  const protocol = env[variable]?.toLowerCase() ?? 'http/json';
  if (isTraceProtocol(protocol)) return { url, protocol };
  refuse(
    variable,
    "must be http/protobuf or http/json. Toolgate does not send gRPC, so use the collector's HTTP port, usually 4318",
  );
  return z.NEVER;
}

function isAttribute(pair: string): boolean {
  try {
    const parts = pair.split('=').map((part) => decodeURIComponent(part.trim()));
    return parts.length === 2 && parts[0] !== '' && parts.every((part) => part.length <= 255);
  } catch {
    return false;
  }
}
