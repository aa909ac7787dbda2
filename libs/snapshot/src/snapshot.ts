import {
  agentAbility,
  hashKey,
  mappedClaims,
  mayLoseLimits,
  principalOf,
  ToolAbility,
  type Credential,
  type CredentialFault,
  type SsoUser,
} from '#access';
import { namesToMask } from '#arguments';
import type { AgentEntry, GroupEntry, PrincipalEntry, RoleEntry, SsoMappingEntry } from '#contracts';
import { err, ok, type Result } from '#kernel';
import { databaseNow } from '#platform';
import { secretNamesOf } from './secrets.js';
import type { Caller, ServedKey, ServedTool, ServedUpstream } from './served.js';

/** What changed in one section, by name. Undefined removes the entry. */
export type Patch<T> = readonly (readonly [string, T | undefined])[];

export interface Delta {
  readonly revision: number;
  readonly upstreams: Patch<ServedUpstream>;
  readonly tools: Patch<ServedTool>;
  readonly groups: Patch<GroupEntry>;
  readonly agents: Patch<AgentEntry>;
  readonly roles: Patch<RoleEntry>;
  readonly principals: Patch<PrincipalEntry>;
  readonly ssoMappings: Patch<SsoMappingEntry>;
  /** By hash. */
  readonly keys: Patch<ServedKey>;
}

function patched<T>(old: ReadonlyMap<string, T> | undefined, patch: Patch<T>): ReadonlyMap<string, T> {
  if (old && patch.length === 0) return old;
  const entries = new Map(old);
  for (const [name, entry] of patch) {
    if (entry === undefined) entries.delete(name);
    else entries.set(name, entry);
  }
  return entries;
}

/** One revision of the configuration. It never changes, so a call sees one state from start to end. */
export class Snapshot {
  readonly revision: number;
  readonly upstreams: ReadonlyMap<string, ServedUpstream>;
  readonly tools: ReadonlyMap<string, ServedTool>;
  readonly groups: ReadonlyMap<string, GroupEntry>;
  readonly agents: ReadonlyMap<string, AgentEntry>;
  readonly principals: ReadonlyMap<string, PrincipalEntry>;
  readonly ssoMappings: ReadonlyMap<string, SsoMappingEntry>;
  private readonly roles: ReadonlyMap<string, RoleEntry>;
  private readonly keys: ReadonlyMap<string, ServedKey>;
  private readonly abilities: Map<string, ToolAbility>;
  private readonly ssoCallers = new WeakMap<SsoUser, Result<Caller, CredentialFault>>();
  #toolsByName?: readonly ServedTool[];
  #keysById?: ReadonlyMap<string, ServedKey>;
  #hasRollouts?: boolean;
  #secretNames?: ReadonlySet<string>;

  constructor(delta: Delta, previous?: Snapshot) {
    this.revision = delta.revision;
    this.upstreams = patched(previous?.upstreams, delta.upstreams);
    this.tools = patched(previous?.tools, delta.tools);
    this.groups = patched(previous?.groups, delta.groups);
    this.agents = patched(previous?.agents, delta.agents);
    this.roles = patched(previous?.roles, delta.roles);
    this.principals = patched(previous?.principals, delta.principals);
    this.ssoMappings = patched(previous?.ssoMappings, delta.ssoMappings);
    this.keys = patched(previous?.keys, delta.keys);
    this.abilities = this.roles === previous?.roles ? previous.abilities : new Map<string, ToolAbility>();
  }

  authenticate(key: Buffer): Result<Caller, CredentialFault> {
    return this.holderOf(this.keys.get(hashKey(key)));
  }

  /** Remembered, since one call asks as it arrives, once its body has, and as it is decided. */
  callerOf(sso: SsoUser): Result<Caller, CredentialFault> {
    const caller =
      this.ssoCallers.get(sso) ??
      (mayLoseLimits(sso, this.ssoMappings, this.roles)
        ? err('claims_left_out' as const)
        : ok({
            ...principalOf(sso, this.ssoMappings.values()),
            sso,
            claims: mappedClaims(sso, this.ssoMappings.values()),
          }));
    this.ssoCallers.set(sso, caller);
    return caller;
  }

  /** For a call that waited, or a session: is its key still good, and what do its claims map to now? */
  reauthenticate({ keyId = '', sso }: Credential): Result<Caller, CredentialFault> {
    if (sso) return this.callerOf(sso);
    this.#keysById ??= new Map([...this.keys.values()].map((key) => [key.id, key]));
    return this.holderOf(this.#keysById.get(keyId));
  }

  private holderOf(found: ServedKey | undefined): Result<Caller, CredentialFault> {
    const principal = found && this.principals.get(found.principal);
    if (!principal) return err('unknown');
    if (found.needsDemo) return err('demo');
    return found.expiresAt && found.expiresAt.getTime() <= databaseNow()
      ? err('expired')
      : ok({ keyId: found.id, ...principal });
  }

  /** Shared by all who hold the same roles. */
  abilityOf({ roles }: Caller): ToolAbility {
    const key = roles.join();
    const ability =
      this.abilities.get(key) ?? new ToolAbility(roles.flatMap((name) => this.roles.get(name) ?? []));
    this.abilities.set(key, ability);
    return ability;
  }

  /** The agents that this caller may talk to, by name. */
  agentsOf({ roles }: Caller): AgentEntry[] {
    const may = agentAbility(roles.flatMap((name) => this.roles.get(name) ?? []));
    return [...this.agents.values()]
      .filter(({ name }) => may(name))
      .sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  get hasRollouts(): boolean {
    return (this.#hasRollouts ??= [...this.tools.values()].some((tool) => tool.rollout));
  }

  get toolsByName(): readonly ServedTool[] {
    return (this.#toolsByName ??= [...this.tools.values()].sort((a, b) => (a.name < b.name ? -1 : 1)));
  }

  /** Every `writeOnly` name in the catalogue, for a call whose own tool is not known. */
  get secretNames(): ReadonlySet<string> {
    return (this.#secretNames ??= namesToMask(
      [...this.tools.values()].flatMap((tool) =>
        [...tool.versions.values()].flatMap(({ served }) => secretNamesOf(this.tools, served)),
      ),
    ));
  }
}
