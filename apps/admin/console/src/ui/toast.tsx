import type { ReactNode } from 'react';
import { Store, useStore } from '../store.js';

const shown = new Store('');
let timer: ReturnType<typeof setTimeout>;

export function toast(text: string): void {
  shown.set(text);
  clearTimeout(timer);
  timer = setTimeout(() => shown.set(''), 5000);
}

export function Toasts(): ReactNode {
  return (
    <div role="status" className="toast">
      {useStore(shown)}
    </div>
  );
}
