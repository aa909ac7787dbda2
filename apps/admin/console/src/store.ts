import { useSyncExternalStore } from 'react';

/** A value that code outside React reads too. */
export class Store<T> {
  private readonly listeners = new Set<() => void>();

  constructor(public value: T) {}

  set(value: T): void {
    this.value = value;
    for (const listener of this.listeners) listener();
  }

  readonly subscribe = (listener: () => void): (() => void) => {
    this.listeners.add(listener);
    return () => this.listeners.delete(listener);
  };
}

export const useStore = <T>(store: Store<T>): T => useSyncExternalStore(store.subscribe, () => store.value);

/** A choice that this browser remembers, and that the page's root carries as an attribute. */
export function preference<T extends string>(attribute: string, choices: readonly T[], initial: T): Store<T> {
  const store = new Store(choices.find((choice) => choice === localStorage.getItem(attribute)) ?? initial);
  const show = (): void => document.documentElement.setAttribute(attribute, store.value);
  show();
  store.subscribe(() => {
    show();
    localStorage.setItem(attribute, store.value);
  });
  return store;
}
