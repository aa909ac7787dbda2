import { readStored, writeJson } from '#kernel';
import { Store } from '../store.js';
import { signIn } from './client.js';

const stores = new Map<string, Store<unknown>>();

/** A value of the person who is signed in, which outlasts a reload of this tab. `toKeep` leaves out its secrets. */
export function remembered<T>(name: string, initial: () => T, toKeep = (value: T): T => value): Store<T> {
  const key = `${signIn.value?.session?.principal} ${name}`;
  if (!stores.has(key)) {
    const text = sessionStorage.getItem(key);
    const store = new Store(text === null ? initial() : readStored<T>(text));
    const keep = (): void => {
      sessionStorage.removeItem(key);
      try {
        const kept = toKeep(store.value);
        if (kept !== undefined) sessionStorage.setItem(key, writeJson(kept));
      } catch {
        // The browser has no room for it, so it lasts until a reload.
      }
    };
    keep();
    store.subscribe(keep);
    stores.set(key, store);
  }
  return stores.get(key) as Store<T>;
}
