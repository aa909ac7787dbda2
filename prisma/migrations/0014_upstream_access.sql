ALTER TABLE upstreams
  ADD COLUMN query_names   text[] NOT NULL DEFAULT '{}',
  ADD COLUMN secret_files  text[] NOT NULL DEFAULT '{}',
  -- Encrypted JSON: the query, the TLS key, the proxy's login, and the file of an OAuth client's secret.
  ADD COLUMN sealed_access text;
