import type { Parameters, Shape } from '#arguments';
import type { Binding, Definition, UpstreamEntry, UpstreamSettings } from '#contracts';
import type { Findings, Json, JsonObject, Path, Problem, Result, Sentence } from '#kernel';
import type { OnBehalf, Send } from './exchange.js';
import type { Mirror } from './mcp/mirrored-headers.js';
import type { McpSessions } from './mcp/sessions.js';
import type { StdioServers } from './mcp/stdio-servers.js';
import type { ModelUpstream } from './model/model-upstream.js';
import type { UpstreamAccess } from './outbound/credentials.js';
import type { Network } from './outbound/network.js';

/** Everything that differs between kinds of upstream. `B` is how a tool is bound to one. */
export interface Connector<B = Binding> {
  /** The settings that it takes. Any other is refused. */
  readonly settings: readonly (keyof UpstreamSettings)[];
  /** Where an import finds its tools, if it has any. */
  readonly importsFrom?: 'openapi' | 'listTools';
  checkEntry(entry: UpstreamEntry, refuse: (field: string, text: Sentence) => void): void;
  /** What its secrets are tied to. They are encrypted for this value, and dropped when it changes. */
  secretScope(entry: UpstreamEntry): string;
  /** Makes the client. It must not open a connection, since every process and every preview calls it. */
  connect(access: UpstreamAccess, entry: UpstreamEntry, revision: number): UpstreamClient;
  /** Checks a tool's binding against its parameters. `at` is the tool's path. */
  checkBinding?(binding: B, parameters: Shape, at: Path, findings: Findings): void;
  /** The arguments as the upstream will read them, where sending loses something. Rules test these. */
  argumentsAsSent?(binding: B, args: JsonObject): JsonObject;
  /** False for arguments that fit the schema and that `prepare` still refuses. */
  canSend?(binding: B, args: JsonObject, parameters: Shape): boolean;
}

/** What a process uses to reach upstreams. */
export interface Outbound {
  readonly network: Network;
  readonly stdio: StdioServers;
  readonly sessions: McpSessions;
}

/** A call that has passed its checks. */
export interface CheckedCall {
  readonly version: {
    readonly definition: Definition;
    readonly parameters: Parameters;
    readonly mirrors: readonly Mirror[];
  };
  readonly args: JsonObject;
  readonly onBehalf: OnBehalf;
}

/** One registered upstream. It has only the members that its kind supports. */
export interface UpstreamClient {
  /** The `Send` classifies what comes back as an `Exchange`. Undefined if the tool is bound to another kind. */
  prepare?(outbound: Outbound, call: CheckedCall): Result<Send, Problem[]> | undefined;
  /** True if it can tell callers apart, so that they must not share cached results. */
  readonly mayAnswerByCaller?: boolean;
  /** Shows that it can be reached as its calls reach it, and calls no tool. The failure is why not. */
  handshake(outbound: Outbound, stop: AbortSignal): Promise<Result<unknown, string>>;
  listTools?(outbound: Outbound, stop: AbortSignal): Promise<Result<Json[], string>>;
  readonly ask?: ModelUpstream['ask'];
}
