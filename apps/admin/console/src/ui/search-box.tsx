import { useEffect, useState, type ReactNode } from 'react';
import { useUrlQuery } from './page.js';

/** Sets `q` in the URL, after a pause in typing. */
export function SearchBox({ label, placeholder }: { label: string; placeholder: string }): ReactNode {
  const [query, setQuery] = useUrlQuery();
  const [typed, setTyped] = useState<string>();
  useEffect(() => {
    if (typed === undefined) return undefined;
    const timer = setTimeout(() => {
      setQuery({ q: typed }, true);
      setTyped(undefined);
    }, 150);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <input
      type="search"
      className="long"
      maxLength={200}
      aria-label={label}
      placeholder={placeholder}
      value={typed ?? query.get('q') ?? ''}
      onChange={(event) => setTyped(event.target.value)}
    />
  );
}
