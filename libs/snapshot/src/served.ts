import type { Credential } from '#access';
import { Parameters } from '#arguments';
import { mirrorsOf, type HttpUpstream, type McpUpstream, type Mirror, type ModelUpstream } from '#connectors';
import type { Definition, PrincipalEntry, ToolSettings, VersionState } from '#contracts';
import { readStored } from '#kernel';
import type { LiveRollout } from '#releases';

/** Parsed and compiled on first use, and shared by every later snapshot. */
export class ServedVersion {
  #definition?: Definition;
  #mirrors?: readonly Mirror[];
  #parameters?: Parameters;

  constructor(
    readonly version: number,
    private readonly text: string,
  ) {}

  get definition(): Definition {
    return (this.#definition ??= readStored<Definition>(this.text));
  }

  get parameters(): Parameters {
    return (this.#parameters ??= new Parameters(this.definition.parameters));
  }

  get mirrors(): readonly Mirror[] {
    return (this.#mirrors ??= mirrorsOf(this.definition.parameters));
  }

  /** Looks at the text first, since this is asked of whole catalogues. */
  get isWorkflow(): boolean {
    return this.text.includes('"workflow":') && this.definition.workflow !== undefined;
  }

  get secretNames(): readonly string[] {
    return /"writeOnly":true|"format":"password"/.test(this.text) ? this.parameters.secretNames : [];
  }
}

export interface ServedTool extends ToolSettings {
  readonly name: string;
  readonly stable?: ServedVersion;
  readonly rollout?: LiveRollout;
  /** Every version that is not retired. */
  readonly versions: ReadonlyMap<number, { readonly state: VersionState; readonly served: ServedVersion }>;
}

export interface ServedUpstream {
  readonly name: string;
  readonly client: HttpUpstream | McpUpstream | ModelUpstream;
  /** It is told who is calling. */
  readonly identity?: boolean;
  /** How often its tools are checked, if they are. */
  readonly checkSeconds?: number;
  readonly maxConcurrent: number;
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
export type Caller = PrincipalEntry & Credential;
