-- Configuration

CREATE TABLE installation (
  id        integer PRIMARY KEY CHECK (id = 1),
  revision  integer NOT NULL,
  key_check text
);
INSERT INTO installation VALUES (1, 0, NULL);

CREATE TABLE upstreams (
  name           text PRIMARY KEY,
  kind           text NOT NULL,
  url            text NOT NULL,
  header_names   text[],
  sealed_headers text,
  retired        boolean NOT NULL,
  revision       integer NOT NULL
);
CREATE INDEX ON upstreams (revision);

CREATE TABLE tools (
  name     text PRIMARY KEY,
  settings text NOT NULL,
  retired  boolean NOT NULL,
  revision integer NOT NULL
);
CREATE INDEX ON tools (revision);

CREATE TABLE tool_versions (
  tool       text NOT NULL REFERENCES tools,
  version    integer NOT NULL,
  state      text NOT NULL,
  definition text NOT NULL,
  digest     text NOT NULL,
  summary    text NOT NULL,
  upstream   text,
  created_at timestamptz(3) NOT NULL,
  created_by text NOT NULL,
  PRIMARY KEY (tool, version)
);

CREATE TABLE roles (
  name       text PRIMARY KEY,
  definition text NOT NULL,
  retired    boolean NOT NULL,
  revision   integer NOT NULL
);
CREATE INDEX ON roles (revision);

CREATE TABLE principals (
  name       text PRIMARY KEY,
  roles      text[],
  attributes text NOT NULL,
  retired    boolean NOT NULL,
  revision   integer NOT NULL
);
CREATE INDEX ON principals (revision);

CREATE TABLE api_keys (
  id         uuid PRIMARY KEY,
  principal  text NOT NULL REFERENCES principals,
  hash       text NOT NULL UNIQUE,
  label      text,
  created_at timestamptz(3) NOT NULL,
  expires_at timestamptz(3),
  revoked_at timestamptz(3),
  revision   integer NOT NULL
);
CREATE INDEX ON api_keys (principal);
CREATE INDEX ON api_keys (revision);

-- Evidence. A call's id is a UUIDv7, so a range of ids is a range of time, and an id alone finds its partition.

CREATE TABLE invocations (
  id             uuid PRIMARY KEY,
  at             timestamptz(3) NOT NULL,
  principal      text NOT NULL,
  end_user       text,
  key_id         uuid,
  protocol       text NOT NULL,
  tool           text NOT NULL,
  version        integer,
  effect         text,
  revision       integer NOT NULL,
  reason         text NOT NULL,
  rule           text,
  repairs        text NOT NULL,
  deadline_at    timestamptz(3),
  trace_id       text NOT NULL,
  parent_id      uuid,
  payload_digest bytea NOT NULL,
  mac            bytea NOT NULL
) PARTITION BY RANGE (id);
CREATE INDEX ON invocations (tool, id);
CREATE INDEX ON invocations (principal, id);
CREATE INDEX ON invocations (end_user, id);

-- Its primary key is what gives a call one final status.
CREATE TABLE outcomes (
  invocation_id   uuid PRIMARY KEY,
  at              timestamptz(3) NOT NULL,
  principal       text NOT NULL,
  tool            text NOT NULL,
  version         integer,
  status          text NOT NULL,
  error_code      text,
  upstream_status integer,
  attempts        integer NOT NULL,
  duration_ms     integer,
  payload_digest  bytea,
  mac             bytea NOT NULL
) PARTITION BY RANGE (invocation_id);
CREATE INDEX ON outcomes (status, invocation_id);

CREATE TABLE invocation_events (
  invocation_id uuid NOT NULL,
  id            uuid NOT NULL,
  at            timestamptz(3) NOT NULL,
  kind          text NOT NULL,
  detail        text NOT NULL,
  mac           bytea NOT NULL,
  PRIMARY KEY (invocation_id, id)
) PARTITION BY RANGE (invocation_id);

-- Not partitioned: the history of the configuration outlives the calls.
CREATE TABLE change_events (
  id       uuid PRIMARY KEY,
  at       timestamptz(3) NOT NULL,
  revision integer NOT NULL,
  actor    text NOT NULL,
  key_id   uuid,
  kind     text NOT NULL,
  name     text NOT NULL,
  action   text NOT NULL,
  version  integer,
  before   text,
  after    text,
  mac      bytea NOT NULL
);
CREATE INDEX ON change_events (name, id);

-- Payloads

CREATE TABLE payloads (
  invocation_id uuid NOT NULL,
  part          text NOT NULL,
  salt          bytea NOT NULL,
  body          text NOT NULL,
  PRIMARY KEY (invocation_id, part)
) PARTITION BY RANGE (invocation_id);

-- Working state

CREATE TABLE sweep_marks (
  name    text PRIMARY KEY,
  from_id uuid NOT NULL
);
INSERT INTO sweep_marks VALUES ('overdue', '00000000-0000-0000-0000-000000000000');

-- What never changes

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  RAISE EXCEPTION '% is append only', TG_TABLE_NAME;
END $$;

CREATE FUNCTION make_append_only(target text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  EXECUTE format('CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON %I
                  FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()', target);
END $$;

SELECT make_append_only(name)
FROM unnest(ARRAY['invocations', 'outcomes', 'invocation_events', 'change_events']) AS name;

CREATE TRIGGER append_only
BEFORE UPDATE OF tool, version, definition, digest, summary, upstream, created_at, created_by OR DELETE OR TRUNCATE
ON tool_versions FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

-- Partitions

-- Adds a partition to each table of calls; without bounds, the default one that catches a missing month.
CREATE FUNCTION add_partitions(suffix text, first_id uuid, next_id uuid) RETURNS void LANGUAGE plpgsql
-- Calls queue behind a waiting ATTACH, so it gives up soon.
SET lock_timeout = '500ms' AS $$
DECLARE
  parent text;
  child  text;
BEGIN
  IF NOT pg_try_advisory_xact_lock(hashtext('toolgate partitions')) THEN RETURN; END IF;
  FOREACH parent IN ARRAY ARRAY['invocations', 'outcomes', 'invocation_events', 'payloads'] LOOP
    child := parent || '_' || suffix;
    CONTINUE WHEN to_regclass(child) IS NOT NULL;
    EXECUTE format('CREATE TABLE %I (LIKE %I)', child, parent);
    EXECUTE format('ALTER TABLE %I ATTACH PARTITION %I %s', parent, child,
      CASE WHEN first_id IS NULL THEN 'DEFAULT' ELSE format('FOR VALUES FROM (%L) TO (%L)', first_id, next_id) END);
    -- A partition does not inherit statement triggers.
    IF parent <> 'payloads' THEN PERFORM make_append_only(child); END IF;
  END LOOP;
END $$;

SELECT add_partitions('default', NULL, NULL);
