import { findTool, offeredAs, type CallContext } from '#calls';
import type { RoutedTool, RouteRequest } from '#contracts';
import { paced } from '#kernel';
import type { SnapshotSync, ServedTool, ServedVersion, Snapshot } from '#snapshot';
import { RouteIndex, type Entry } from './route-index.js';

interface Indexed extends Entry {
  readonly tool: ServedTool;
  readonly version: ServedVersion;
}

/** Keeps an index up with the snapshot, and ranks the tools that a caller may use. */
export class Router {
  private readonly index = new RouteIndex<Indexed>();
  private readonly slots = new Map<string, { tool: ServedTool; slots: number[] }>();
  private closed = false;
  private indexed?: Snapshot['tools'];
  private updating: Promise<void> = Promise.resolve();

  constructor(private readonly snapshots: SnapshotSync) {}

  /** Indexes what has changed, in short slices. A request does this too, so calling it only saves that one the wait. */
  catchUp(): Promise<void> {
    const update = (): Promise<void> => this.update(this.snapshots.current.tools);
    return (this.updating = this.updating.then(update, update));
  }

  /** Without an asker, ranks every tool's stable version. */
  async route(
    asker: Pick<CallContext, 'caller' | 'endUser'> | undefined,
    { query, limit, groups }: RouteRequest,
  ): Promise<RoutedTool[]> {
    await this.catchUp();
    const snapshot = this.snapshots.current;
    const ability = asker && snapshot.abilityOf(asker.caller);
    const wanted = groups?.length ? new Set<string | undefined>(groups) : undefined;

    const ranked = await this.index.search(query, limit, ({ tool, version }) => {
      if (wanted && !wanted.has(tool.group)) return false;
      if (!asker) return version === tool.stable;
      // The quick check first: a narrow role turns down most of a catalogue.
      if (ability?.mayUse(tool).reason !== 'allowed') return false;
      const found = findTool(snapshot, asker.caller, { tool: tool.name, endUser: asker.endUser });
      return found.ok && found.value.version === version;
    });
    return ranked.map(({ entry, ...why }) => ({ ...offeredAs(entry.tool, entry.version), ...why }));
  }

  /** Gives up on indexing, which for a large catalogue would hold up a stop. */
  close(): void {
    this.closed = true;
  }

  private async update(tools: Snapshot['tools']): Promise<void> {
    if (tools === this.indexed) return;
    const changed: string[] = [];
    for await (const name of paced(this.slots.keys())) if (!tools.has(name)) changed.push(name);
    for await (const tool of paced(tools.values()))
      if (this.slots.get(tool.name)?.tool !== tool) changed.push(tool.name);
    for await (const name of paced(changed)) {
      if (this.closed) return;
      for (const slot of this.slots.get(name)?.slots ?? []) this.index.remove(slot);
      const tool = tools.get(name);
      if (tool) this.slots.set(name, { tool, slots: entriesOf(tool).map((entry) => this.index.add(entry)) });
      else this.slots.delete(name);
    }
    this.indexed = tools;
  }
}

/** The stable version, and a rollout's candidate beside it. */
function entriesOf(tool: ServedTool): Indexed[] {
  const { name, group, keywords, examples, pinned, enabled, stable, rollout, versions } = tool;
  return (enabled ? [stable, rollout && versions.get(rollout.version)?.served] : [])
    .filter((version) => version !== undefined)
    .map((version) => {
      const { description, parameters } = version.definition;
      return { name, group, keywords, examples, pinned, description, parameters, tool, version };
    });
}
