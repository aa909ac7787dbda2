import type { Credential } from '#access';
import { Parameters, withoutReadOnly, type Aliases } from '#arguments';
import { mirrorsOf, type Mirror, type UpstreamClient } from '#connectors';
import type { Definition, PrincipalEntry, ToolSettings, VersionState } from '#contracts';
import { limits, type JsonObject } from '#kernel';
import { asWrite, readDefinition } from '#registry';
import type { LiveRollout } from '#releases';

/** Parsed and compiled on first use, and shared by every later snapshot. */
export class ServedVersion {
  #definition?: Definition;
  #mirrors?: readonly Mirror[];
  #parameters?: Parameters;
  #offeredSchema?: JsonObject;
  #listedSchema?: JsonObject;
  #mayMirror?: boolean;

  constructor(
    readonly version: number,
    private readonly text: string,
    /** Its effect is only a claim of a server that is not trusted, so it is served as a write. */
    readonly distrusted: boolean,
  ) {}

  get definition(): Definition {
    if (this.#definition) return this.#definition;
    const stored = readDefinition(this.text);
    return (this.#definition = this.distrusted ? asWrite(stored) : stored);
  }

  get parameters(): Parameters {
    return (this.#parameters ??= new Parameters(this.definition.parameters));
  }

  /** The schema that callers are shown. */
  get offeredSchema(): JsonObject {
    const { parameters } = this.definition;
    return (this.#offeredSchema ??= this.text.includes('"readOnly":true')
      ? withoutReadOnly(parameters)
      : parameters);
  }

  /** The schema that MCP clients are shown. Most tools in a catalogue are never called, so nothing else is kept. */
  get listedSchema(): JsonObject {
    return (this.#listedSchema ??= (this.#parameters ?? new Parameters(this.definition.parameters)).listed);
  }

  get mirrors(): readonly Mirror[] {
    return (this.#mirrors ??= mirrorsOf(this.definition.parameters));
  }

  get mayMirror(): boolean {
    return (this.#mayMirror ??= this.text.includes('"x-mcp-header":'));
  }

  /** Looks at the text first, since this is asked of whole catalogues. */
  get isWorkflow(): boolean {
    return this.text.includes('"workflow":') && this.definition.workflow !== undefined;
  }

  get secretNames(): readonly string[] {
    if (!/"writeOnly":true|"format":"password"/.test(this.text)) return [];
    // An alias stays as it is in a workflow's step.
    const { secretNames, aliases } = this.parameters;
    return [...new Set([...secretNames, ...secretNames.map((name) => aliases.shownAs(name))])];
  }
}

export interface ServedTool extends ToolSettings {
  readonly name: string;
  readonly stable?: ServedVersion;
  readonly rollout?: LiveRollout;
  /** Every version that is not retired. */
  readonly versions: ReadonlyMap<number, { readonly state: VersionState; readonly served: ServedVersion }>;
}

const knownAliases = new WeakMap<ServedTool, Map<ServedVersion, Aliases>>();

/** Those that a call of this version may use. Its caller may have been shown another version, before or during a rollout. */
export function aliasesOf(tool: ServedTool, version: ServedVersion): Aliases {
  const own = version.parameters.aliases;
  if (tool.versions.size < 2) return own;
  const known = knownAliases.get(tool) ?? new Map<ServedVersion, Aliases>();
  if (!known.has(version)) {
    const others = [...tool.versions.values()]
      .sort((a, b) => b.served.version - a.served.version)
      .filter(
        ({ state }, age) => age < limits.aliasVersionsMax || state === 'stable' || state === 'candidate',
      )
      .map(({ served }) => served.parameters.aliases);
    knownAliases.set(tool, known.set(version, own.including(others)));
  }
  return known.get(version) ?? own;
}

export interface ServedUpstream {
  readonly name: string;
  readonly client: UpstreamClient;
  /** It is told who is calling. */
  readonly identity?: boolean;
  /** How often its tools are checked, if they are. */
  readonly checkSeconds?: number;
  readonly maxConcurrent: number;
  /** HTTP statuses by which it promises that it did nothing. */
  readonly nothingRanOn: readonly number[];
  /** Of its last change, after which results from before it no longer count. */
  readonly revision: number;
}

export interface ServedKey {
  readonly id: string;
  readonly principal: string;
  readonly expiresAt: Date | null;
  /** It came from the demo, which this process does not serve. */
  readonly needsDemo: boolean;
}

/** Who is asking. Without a credential, the question is hypothetical. */
export type Caller = PrincipalEntry &
  Credential & {
    /** Those that the SSO mappings read. Its records keep them, so that its calls can be replayed. */
    readonly claims?: JsonObject;
  };
