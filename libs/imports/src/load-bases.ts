import type { Db } from '#platform';
import {
  baseOf,
  entriesOf,
  stableOf,
  versionsToRestore,
  type Catalogue,
  type ToolHead,
  type VersionHead,
} from '#registry';
import type { Base } from './seen-for-base.js';

type ChooseVersion = (tool: ToolHead) => VersionHead | undefined;

/** By name, an upstream's live tools, and with `restore` its retired ones, each in the version that its next one follows. */
export async function loadBases(
  db: Db,
  catalogue: Catalogue,
  { upstream, restore }: { upstream: string; restore?: boolean },
): Promise<Map<string, Base>> {
  const tools = [...catalogue.values()];
  const restorable = restore
    ? await versionsToRestore(
        db,
        tools.filter(({ retired }) => retired),
      )
    : undefined;
  const headOf: ChooseVersion = (tool) => restorable?.get(tool.name) ?? baseOf(tool);
  const own = tools.filter((tool) => headOf(tool)?.upstream === upstream);

  async function load(choose: ChooseVersion): Promise<[string, Base][]> {
    return (await entriesOf(db, own, choose)).flatMap((entry): [string, Base][] => {
      const tool = catalogue.get(entry.name);
      const head = tool && choose(tool);
      return head ? [[entry.name, { tool, head, entry }]] : [];
    });
  }
  const served = new Map(await load(stableBehindSourceChanges));
  return new Map((await load(headOf)).map(([name, base]) => [name, { ...base, served: served.get(name) }]));
}

const stableBehindSourceChanges: ChooseVersion = (tool) => {
  const stable = stableOf(tool);
  const waiting = tool.versions.filter(
    ({ version, state }) => stable && version > stable.version && (state === 'held' || state === 'candidate'),
  );
  return waiting.length > 0 && waiting.every(({ state, fromSource }) => state === 'held' && fromSource)
    ? stable
    : undefined;
};
