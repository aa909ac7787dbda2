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
  settings       text NOT NULL,
  header_names   text[],
  sealed_headers text,
  -- The OAuth client's.
  sealed_secret  text,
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

CREATE TABLE tool_groups (
  name       text PRIMARY KEY,
  definition text NOT NULL,
  retired    boolean NOT NULL,
  revision   integer NOT NULL
);

CREATE TABLE agents (
  name       text PRIMARY KEY,
  definition text NOT NULL,
  retired    boolean NOT NULL,
  revision   integer NOT NULL
);

-- What an upstream's document or server said at its last import or check.
CREATE TABLE imports (
  upstream   text PRIMARY KEY,
  memory     text,
  vanished   text[],
  checked_at timestamptz(3) NOT NULL,
  error      text
);

CREATE TABLE rollouts (
  id              uuid PRIMARY KEY,
  tool            text NOT NULL,
  version         integer NOT NULL,
  stable          integer,
  plan            text NOT NULL,
  state           text NOT NULL,
  step            integer NOT NULL,
  -- Calls decided at this revision or later belong to the present step.
  step_revision   integer NOT NULL,
  step_started_at timestamptz(3) NOT NULL,
  reason          text NOT NULL,
  evidence        text,
  judge           uuid,
  judged_at       timestamptz(3)
);
CREATE INDEX ON rollouts (tool);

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
  rate_limit text,
  acts_for_users boolean,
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
  -- The version that the caller asked for, if it did.
  pin            integer,
  rollout_id     uuid,
  arm            text,
  revision       integer NOT NULL,
  reason         text NOT NULL,
  rule           text,
  repairs        text NOT NULL,
  deadline_at    timestamptz(3),
  trace_id       text NOT NULL,
  parent_id      uuid,
  run_id         uuid,
  payload_digest bytea NOT NULL,
  mac            bytea NOT NULL
) PARTITION BY RANGE (id);
CREATE INDEX ON invocations (tool, id);
CREATE INDEX ON invocations (principal, id);
CREATE INDEX ON invocations (end_user, id);
CREATE INDEX ON invocations (run_id);

-- Its primary key is what gives a call one final status.
CREATE TABLE outcomes (
  invocation_id   uuid PRIMARY KEY,
  at              timestamptz(3) NOT NULL,
  principal       text NOT NULL,
  tool            text NOT NULL,
  version         integer,
  status          text NOT NULL,
  -- Also set where a fallback answered, which is how a degraded call counts as a failure.
  error_code      text,
  cached          boolean NOT NULL,
  upstream_status integer,
  attempts        integer NOT NULL,
  duration_ms     integer,
  -- From the first attempt to the end of the last, so without any wait for a worker or a person.
  run_ms          integer,
  payload_digest  bytea,
  mac             bytea NOT NULL
) PARTITION BY RANGE (invocation_id);
CREATE INDEX ON outcomes (status, invocation_id);
CREATE INDEX ON outcomes (tool, at);

CREATE TABLE invocation_events (
  invocation_id uuid NOT NULL,
  id            uuid NOT NULL,
  at            timestamptz(3) NOT NULL,
  kind          text NOT NULL,
  detail        text NOT NULL,
  mac           bytea NOT NULL,
  PRIMARY KEY (invocation_id, id)
) PARTITION BY RANGE (invocation_id);

CREATE TABLE runs (
  id        uuid PRIMARY KEY,
  at        timestamptz(3) NOT NULL,
  principal text NOT NULL,
  end_user  text,
  key_id    uuid,
  agent     text NOT NULL,
  revision  integer NOT NULL,
  trace_id  text NOT NULL,
  request_digest text NOT NULL,
  mac       bytea NOT NULL
) PARTITION BY RANGE (id);
CREATE INDEX ON runs (agent, id);
CREATE INDEX ON runs (principal, id);
CREATE INDEX ON runs (end_user, id);

CREATE TABLE run_outcomes (
  run_id         uuid PRIMARY KEY,
  at             timestamptz(3) NOT NULL,
  status         text NOT NULL,
  error_code     text,
  duration_ms    integer NOT NULL,
  offered        text[],
  chosen         text[],
  turns          text NOT NULL,
  payload_digest bytea NOT NULL,
  mac            bytea NOT NULL
) PARTITION BY RANGE (run_id);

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

-- Payloads. A run's transcript is here too, under the run's id.

CREATE TABLE payloads (
  invocation_id uuid NOT NULL,
  part          text NOT NULL,
  salt          bytea NOT NULL,
  body          text NOT NULL,
  PRIMARY KEY (invocation_id, part)
) PARTITION BY RANGE (invocation_id);

-- Working state

-- A call that waits, or that must be found again: by its Idempotency-Key, or to count against maxConcurrent.
CREATE TABLE open_calls (
  id               uuid PRIMARY KEY,
  principal        text NOT NULL,
  end_user         text,
  key_id           uuid,
  tool             text NOT NULL,
  version          integer NOT NULL,
  effect           text NOT NULL,
  inline           boolean NOT NULL,
  status           text NOT NULL,
  -- When this status runs out: the approval, the wait in the queue, the lease, or the time that an ended call is kept.
  due_at           timestamptz(3) NOT NULL,
  queue_timeout_ms integer NOT NULL,
  runs             integer NOT NULL,
  approved         boolean NOT NULL,
  cancelling       boolean NOT NULL,
  idempotency      text UNIQUE,
  fingerprint      text,
  repeats          integer NOT NULL,
  sealed_arguments text,
  sealed_outcome   text
);
CREATE INDEX ON open_calls (status, tool, id);
CREATE INDEX ON open_calls (due_at);

CREATE TABLE webhook_deliveries (
  id       uuid PRIMARY KEY,
  body     text NOT NULL,
  attempts integer NOT NULL,
  due_at   timestamptz(3) NOT NULL
);

-- Unlogged, so that counting a call waits for no disk. A crash of Postgres starts the windows again.
CREATE UNLOGGED TABLE rate_windows (
  name    text PRIMARY KEY,
  calls   integer NOT NULL,
  ends_at timestamptz(3) NOT NULL
);

-- Counts a call in every window or in none. Returns the full window that ends last, if any.
CREATE FUNCTION take_rate(names text[], allowed integer[], seconds integer[])
RETURNS TABLE (place integer, wait_seconds integer) LANGUAGE plpgsql AS $$
DECLARE
  w rate_windows;
BEGIN
  FOR i IN 1 .. cardinality(names) LOOP
    INSERT INTO rate_windows AS r VALUES (names[i], 0, now() + make_interval(secs => seconds[i]))
    ON CONFLICT (name) DO UPDATE SET
      calls   = CASE WHEN r.ends_at <= now() THEN 0 ELSE r.calls END,
      ends_at = CASE WHEN r.ends_at <= now() OR r.calls = 0 THEN excluded.ends_at ELSE r.ends_at END
    RETURNING * INTO w;
    IF w.calls >= allowed[i] AND extract(epoch FROM w.ends_at - now()) > coalesce(wait_seconds, 0) THEN
      place := i;
      wait_seconds := least(seconds[i], ceil(extract(epoch FROM w.ends_at - now())));
    END IF;
  END LOOP;
  IF place IS NULL THEN UPDATE rate_windows SET calls = calls + 1 WHERE name = ANY (names);
  ELSE RETURN NEXT;
  END IF;
END $$;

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
FROM unnest(ARRAY['invocations', 'outcomes', 'invocation_events', 'runs', 'run_outcomes', 'change_events']) AS name;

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
  FOREACH parent IN ARRAY ARRAY['invocations', 'outcomes', 'invocation_events', 'runs', 'run_outcomes', 'payloads'] LOOP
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
