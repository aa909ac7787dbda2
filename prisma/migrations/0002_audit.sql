-- Search

CREATE INDEX ON invocations (version, id);
CREATE INDEX ON invocations (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX ON outcomes (error_code, invocation_id) WHERE error_code IS NOT NULL;
CREATE INDEX ON outcomes (duration_ms);

-- A keyed hash of each argument's path and value.
CREATE TABLE argument_values (
  hash          bigint NOT NULL,
  invocation_id uuid NOT NULL,
  PRIMARY KEY (hash, invocation_id)
) PARTITION BY RANGE (invocation_id);

-- Counts of ended calls, by the time that they started. `cut` says whether a row is for one tool, one principal, both or all.
CREATE TABLE rollups (
  grain      text NOT NULL,
  cut        text NOT NULL,
  at         timestamptz(3) NOT NULL,
  tool       text NOT NULL,
  version    integer NOT NULL,
  principal  text NOT NULL,
  status     text NOT NULL,
  error_code text NOT NULL,
  calls      bigint NOT NULL,
  -- A histogram, twelve digits to a bin, so that sum() merges histograms.
  latency    numeric NOT NULL,
  PRIMARY KEY (grain, cut, at, tool, version, principal, status, error_code)
);

-- The last seal whose calls are in the two tables above.
CREATE TABLE index_mark (
  seal integer PRIMARY KEY
);
INSERT INTO index_mark VALUES (0);

-- Evidence of who read payloads, or exported records.

CREATE TABLE readings (
  id      uuid PRIMARY KEY,
  at      timestamptz(3) NOT NULL,
  reader  text NOT NULL,
  key_id  uuid,
  kind    text NOT NULL,
  filters text NOT NULL,
  shown   uuid[],
  mac     bytea NOT NULL
) PARTITION BY RANGE (id);
CREATE INDEX ON readings (reader, id);

-- Seals

-- Rows that wait for a seal. An entry commits with its rows, so the order of commits does not matter.
CREATE TABLE unsealed (
  id        bigserial PRIMARY KEY,
  source    text NOT NULL,
  ids       uuid[],
  event_ids uuid[]
);

CREATE TABLE seals (
  number    integer PRIMARY KEY,
  body      text NOT NULL,
  signature bytea NOT NULL
);
SELECT make_append_only('seals');

-- Apart from its seal, so that retention can drop a list and keep the chain.
CREATE TABLE seal_lists (
  number    integer NOT NULL,
  source    text NOT NULL,
  ids       uuid[],
  event_ids uuid[],
  hashes    bytea NOT NULL,
  PRIMARY KEY (number, source)
);
CREATE TRIGGER append_only BEFORE UPDATE OR TRUNCATE ON seal_lists FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

-- Each is signed by the current key.
CREATE TABLE retired_keys (
  public_key text PRIMARY KEY,
  last_seal  integer NOT NULL,
  last_hash  text NOT NULL,
  signature  bytea NOT NULL
);

-- After a rotation, the first secret's key for digests, which keeps old digests comparable with new ones.
ALTER TABLE installation ADD sealed_digest_key text;

DO $$
DECLARE
  source text;
  key    text;
  enqueue text;
BEGIN
  FOR source, key IN VALUES
    ('invocations', 'id'), ('outcomes', 'invocation_id'), ('invocation_events', 'invocation_id'),
    ('runs', 'id'), ('run_outcomes', 'run_id'), ('readings', 'id'), ('change_events', 'id')
  LOOP
    enqueue := format(
      'INSERT INTO unsealed (source, ids, event_ids) SELECT %L, array_agg(%I), %s
       FROM (SELECT %s, row_number() OVER () / 100 AS chunk FROM %%I) AS added GROUP BY chunk',
      source, key,
      CASE source WHEN 'invocation_events' THEN 'array_agg(id)' ELSE 'NULL' END,
      CASE source WHEN 'invocation_events' THEN 'invocation_id, id' ELSE key END);
    EXECUTE format('CREATE FUNCTION %I() RETURNS trigger LANGUAGE plpgsql AS %L',
      'queue_' || source, 'BEGIN ' || format(enqueue, 'new_rows') || '; RETURN NULL; END');
    EXECUTE format('CREATE TRIGGER queue_for_seal AFTER INSERT ON %I REFERENCING NEW TABLE AS new_rows
                    FOR EACH STATEMENT EXECUTE FUNCTION %I()', source, 'queue_' || source);
    EXECUTE format(enqueue, source);
  END LOOP;
END $$;

-- Sign-in

CREATE TABLE sso_mappings (
  name       text PRIMARY KEY,
  definition text NOT NULL,
  retired    boolean NOT NULL,
  revision   integer NOT NULL
);

CREATE TABLE sessions (
  id               uuid PRIMARY KEY,
  hash             text NOT NULL UNIQUE,
  principal        text NOT NULL,
  -- A session rests on a key or on claims.
  key_id           uuid,
  sealed_claims    text,
  -- The provider's `sub` and `sid`, by which it asks for a sign-out.
  provider_subject text,
  provider_session text,
  created_at       timestamptz(3) NOT NULL,
  expires_at       timestamptz(3) NOT NULL
);

ALTER TABLE open_calls ADD sealed_context text;

-- Partitions

SELECT make_append_only('readings');

CREATE OR REPLACE FUNCTION add_partitions(suffix text, first_id uuid, next_id uuid) RETURNS void LANGUAGE plpgsql
-- Calls queue behind a waiting ATTACH, so it gives up soon.
SET lock_timeout = '500ms' AS $$
DECLARE
  parent text;
  child  text;
BEGIN
  IF NOT pg_try_advisory_xact_lock(hashtext('toolgate partitions')) THEN RETURN; END IF;
  FOREACH parent IN ARRAY ARRAY['invocations', 'outcomes', 'invocation_events', 'runs', 'run_outcomes', 'payloads',
                                'readings', 'argument_values'] LOOP
    child := parent || '_' || suffix;
    CONTINUE WHEN to_regclass(child) IS NOT NULL;
    EXECUTE format('CREATE TABLE %I (LIKE %I)', child, parent);
    EXECUTE format('ALTER TABLE %I ATTACH PARTITION %I %s', parent, child,
      CASE WHEN first_id IS NULL THEN 'DEFAULT' ELSE format('FOR VALUES FROM (%L) TO (%L)', first_id, next_id) END);
    -- A partition does not inherit statement triggers.
    IF parent NOT IN ('payloads', 'argument_values') THEN PERFORM make_append_only(child); END IF;
  END LOOP;
END $$;

SELECT add_partitions('default', NULL, NULL);
