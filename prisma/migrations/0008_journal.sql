-- A standby that is promoted starts a new timeline. Null where the service does not tell, as on shared storage.
CREATE FUNCTION current_timeline() RETURNS integer STABLE LANGUAGE plpgsql AS $$
BEGIN
  RETURN ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::integer;
EXCEPTION WHEN OTHERS THEN
  RETURN NULL;
END $$;

ALTER TABLE open_calls
  -- How many of its claims (the column runs) are known to have sent nothing.
  ADD unsent_claims integer NOT NULL DEFAULT 0,
  -- Of its last change. A process whose commit went unanswered learns from it that the commit happened.
  ADD change_id     uuid,
  -- The rate windows in which it was counted.
  ADD rates         text[],
  ADD accepted_at   timestamptz(3) NOT NULL DEFAULT CURRENT_TIMESTAMP,
  ADD timeline      integer;

-- A write only ever went back into the queue unsent.
UPDATE open_calls SET
  unsent_claims = CASE WHEN effect = 'write' AND suspensions IS NULL THEN runs - (status = 'running')::integer ELSE 0 END,
  timeline      = (SELECT current_timeline()),
  accepted_at   = to_timestamp(('x' || left(replace(id::text, '-', ''), 12))::bit(48)::bigint / 1000.0)
WHERE sealed_outcome IS NULL;

-- The leases of running calls that have no row in open_calls. One row serves all the calls of a commit.
CREATE TABLE plain_leases (
  id      bigserial PRIMARY KEY,
  process uuid NOT NULL,
  -- Counts the process's renewals. Each replaces the rows from before it.
  renewal integer NOT NULL,
  calls   uuid[],
  due_at  timestamptz(3) NOT NULL
);

INSERT INTO plain_leases (process, renewal, calls, due_at)
SELECT id, 0, ARRAY[id], deadline_at + interval '5 s' FROM invocations i
WHERE id >= (SELECT from_id FROM sweep_marks WHERE name = 'overdue') AND deadline_at IS NOT NULL
  AND NOT EXISTS (SELECT FROM outcomes WHERE invocation_id = i.id);

-- Replicas of 0.1.0 run on during a rolling upgrade. They give a plain call a deadline, and no lease.
CREATE FUNCTION lease_until_deadline() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO plain_leases (process, renewal, calls, due_at) VALUES (NEW.id, 0, ARRAY[NEW.id], NEW.deadline_at + interval '5 s');
  RETURN NULL;
END $$;
CREATE TRIGGER lease_until_deadline AFTER INSERT ON invocations FOR EACH ROW WHEN (NEW.deadline_at IS NOT NULL)
EXECUTE FUNCTION lease_until_deadline();

-- Makes each change whose conditions hold, in order, and returns the others. docs/architecture.md explains them.
CREATE FUNCTION change_calls(changes json, locks text[])
RETURNS TABLE (entry integer, reason text, place integer, wait_seconds integer) LANGUAGE plpgsql
-- Its plans are kept, and one that was made for a small table would go on reading all of a large one.
SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
  c       record;
  r       open_calls;
  moment  timestamptz;
  line    integer;
  -- By tool. A long queue is counted once in a commit.
  waiting jsonb := '{}';
BEGIN
  IF cardinality(locks) = 0 THEN RETURN; END IF;
  -- All at once and in one order, so that two replicas cannot deadlock.
  PERFORM pg_advisory_xact_lock(hashtext('toolgate calls'), bucket)
  FROM (SELECT DISTINCT hashtext(name) & 255 AS bucket FROM unnest(locks) AS name ORDER BY 1) AS buckets;
  line := current_timeline();

  FOR c IN SELECT * FROM json_to_recordset(changes) AS (
    entry integer, kind text, call open_calls, was text[], for_ms float8, left_ms float8, paused boolean,
    frees_key boolean, notice text, keys text[], parent_claim integer, max_queued integer, max_running integer,
    rates text[], rate_calls integer[], rate_seconds integer[], age_ms float8)
  LOOP
    entry := c.entry;
    reason := NULL;
    r := c.call;
    moment := clock_timestamp();

    IF c.kind = 'open' THEN
      CONTINUE WHEN r.id IS NOT NULL AND EXISTS (SELECT FROM open_calls WHERE id = r.id);
      IF c.max_queued IS NOT NULL AND NOT waiting ? r.tool THEN
        waiting := waiting || jsonb_build_object(r.tool, (
          SELECT count(*) FROM open_calls WHERE status IN ('queued', 'awaiting_approval') AND tool = r.tool AND awaits IS NULL));
      END IF;
      IF c.parent_claim IS NOT NULL AND NOT EXISTS (
        SELECT FROM open_calls WHERE id = r.parent_id AND runs = c.parent_claim AND status = 'running' AND NOT cancelling)
      THEN reason := 'parent_lost';
      ELSIF c.keys IS NOT NULL AND EXISTS (SELECT FROM open_calls WHERE idempotency = ANY (c.keys)) THEN reason := 'key_taken';
      ELSIF (waiting ->> r.tool)::integer >= c.max_queued THEN reason := 'queue_full';
      -- Queued calls count too: an approved call that waits for a slot comes before new ones.
      ELSIF c.max_running IS NOT NULL AND c.max_running <= (SELECT count(*) FROM (
        SELECT FROM open_calls WHERE status IN ('running', 'queued') AND tool = r.tool AND awaits IS NULL LIMIT c.max_running) AS found)
      THEN reason := 'no_room';
      ELSIF c.rates IS NOT NULL THEN
        SELECT 'rate_limited', t.place, t.wait_seconds INTO reason, place, wait_seconds
        FROM take_rate(c.rates, c.rate_calls, c.rate_seconds) AS t;
      END IF;
      IF reason IS NULL AND r.id IS NOT NULL THEN
        r.idempotency := c.keys[1];
        r.rates := c.rates;
        r.repeats := 0;
        r.timeline := line;
        r.accepted_at := moment;
        r.due_at := moment + c.for_ms * interval '1 ms';
        r.deadline_at := moment + c.left_ms * interval '1 ms';
        INSERT INTO open_calls SELECT r.*;
        IF c.max_queued IS NOT NULL THEN
          waiting := waiting || jsonb_build_object(r.tool, (waiting ->> r.tool)::integer + 1);
        END IF;
      END IF;

    ELSIF c.kind = 'move' THEN
      IF c.max_running IS NOT NULL AND c.max_running <= (
        SELECT count(*) FROM open_calls WHERE status = 'running' AND tool = r.tool AND id <> r.id)
      THEN reason := 'no_room';
      ELSE
        UPDATE open_calls SET
          status = r.status, effect = r.effect, inline = r.inline, runs = r.runs, unsent_claims = r.unsent_claims,
          approved = r.approved, cancelling = r.cancelling, suspensions = r.suspensions, awaits = r.awaits,
          change_id = r.change_id, sealed_outcome = r.sealed_outcome,
          sealed_arguments = CASE WHEN r.sealed_outcome IS NULL THEN sealed_arguments END,
          sealed_context   = CASE WHEN r.sealed_outcome IS NULL THEN sealed_context END,
          idempotency      = CASE WHEN c.frees_key THEN NULL ELSE idempotency END,
          due_at           = coalesce(moment + c.for_ms * interval '1 ms', due_at),
          deadline_at      = coalesce(moment + c.left_ms * interval '1 ms', deadline_at),
          paused_at        = CASE WHEN c.left_ms IS NULL THEN paused_at WHEN c.paused THEN moment END
        WHERE id = r.id AND c.was = ARRAY[
          status, runs::text, approved::text, cancelling::text, (due_at <= moment)::text, coalesce(timeline < line, false)::text];
        IF NOT FOUND THEN reason := 'moved';
        ELSIF c.notice IS NOT NULL THEN PERFORM pg_notify('toolgate_call', c.notice || ' ' || r.id);
        END IF;
      END IF;
      CONTINUE WHEN reason IS NULL OR EXISTS (SELECT FROM open_calls WHERE id = r.id AND change_id = r.change_id);

    ELSIF c.kind = 'repeat' THEN
      UPDATE open_calls SET repeats = repeats + 1 WHERE id = r.id AND repeats < r.repeats;
      IF NOT FOUND THEN reason := 'no_room'; END IF;

    ELSIF c.kind = 'refund' THEN
      -- A window's name starts with its length. One that began after the call was counted owes it nothing.
      UPDATE rate_windows SET calls = calls - 1 WHERE name = ANY (c.rates) AND calls > 0
        AND ends_at - split_part(name, ' ', 1)::integer * interval '1 s' <= moment - (c.age_ms - 2) * interval '1 ms';
    END IF;

    IF reason IS NOT NULL THEN RETURN NEXT; END IF;
  END LOOP;
END $$;
