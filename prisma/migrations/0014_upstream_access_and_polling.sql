ALTER TABLE upstreams
  ADD COLUMN query_names   text[] DEFAULT ARRAY[]::text[],
  ADD COLUMN secret_files  text[] DEFAULT ARRAY[]::text[],
  -- Encrypted JSON: the query, the TLS key, the proxy's login, and the file of an OAuth client's secret.
  ADD COLUMN sealed_access text;

-- True once the call's upstream has accepted it with a 202. Its context then has the job's URL.
ALTER TABLE open_calls ADD COLUMN polling boolean NOT NULL DEFAULT false;

-- Makes each change whose conditions hold, and returns the others. docs/architecture.md explains them.
-- A statement costs far more than a row, so all moves share one, and so do all new rows. A kind with no changes is null.
CREATE OR REPLACE FUNCTION change_calls(locks text[], moves jsonb, opens jsonb, others jsonb)
RETURNS TABLE (entry integer, reason text, place integer, wait_seconds integer) LANGUAGE plpgsql
-- Its plans are kept, and one that was made for a small table would go on reading all of a large one.
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_hashjoin = off SET enable_mergejoin = off
SET plan_cache_mode = force_generic_plan SET jit = off AS $$
#variable_conflict use_column
DECLARE
  c          record;
  moment     timestamptz;
  line       integer;
  accepted   integer[] := '{}';
  keys_taken text[] := '{}';
  -- How many calls count against each bound. A long queue is counted once in a commit.
  counts     jsonb := '{}';
BEGIN
  -- All at once and in one order, so that two replicas cannot deadlock.
  PERFORM pg_advisory_xact_lock(hashtext('toolgate calls'), bucket)
  FROM (SELECT DISTINCT hashtext(name) & 255 AS bucket FROM unnest(locks) AS name ORDER BY 1) AS buckets;
  line := current_timeline();
  moment := clock_timestamp();

  IF moves IS NOT NULL THEN
    RETURN QUERY
    WITH asked AS MATERIALIZED (
      SELECT * FROM jsonb_to_recordset(moves) AS (
        entry integer, id uuid, tool text, was text, status text, effect text, inline boolean, runs integer,
        unsent_claims integer, approved boolean, cancelling boolean, suspensions integer, awaits uuid[], change_id uuid,
        sealed_outcome text, for_ms float8, left_ms float8, paused boolean, frees_key boolean, max_running integer,
        notice text, unwatched boolean, polling boolean, sealed_context text)
    ), crowded AS (
      SELECT unnest(entries[greatest(0, room - (SELECT count(*) FROM open_calls WHERE status = 'running' AND tool = starts.tool)) + 1:]) AS entry
      FROM (SELECT tool, min(max_running) AS room, array_agg(entry ORDER BY entry) AS entries FROM asked
            WHERE max_running IS NOT NULL AND (SELECT status FROM open_calls WHERE id = asked.id) = 'queued' GROUP BY tool) AS starts
    ), moved AS (
      UPDATE open_calls AS o SET
        status = a.status, effect = a.effect, inline = a.inline, runs = a.runs, unsent_claims = a.unsent_claims,
        approved = a.approved, cancelling = a.cancelling, suspensions = a.suspensions, awaits = a.awaits,
        change_id = a.change_id, sealed_outcome = a.sealed_outcome, polling = coalesce(a.polling, o.polling),
        sealed_arguments = CASE WHEN a.sealed_outcome IS NULL THEN sealed_arguments END,
        sealed_context   = CASE WHEN a.sealed_outcome IS NULL THEN coalesce(a.sealed_context, o.sealed_context) END,
        idempotency      = CASE WHEN a.frees_key THEN NULL ELSE idempotency END,
        due_at           = coalesce(moment + a.for_ms * interval '1 ms', due_at),
        deadline_at      = coalesce(moment + a.left_ms * interval '1 ms', deadline_at),
        paused_at        = CASE WHEN a.left_ms IS NULL THEN paused_at WHEN a.paused THEN moment END
      FROM asked AS a
      WHERE o.id = a.id AND a.entry NOT IN (SELECT entry FROM crowded) AND a.was = concat_ws(' ',
        o.status, o.runs, o.approved::text, o.cancelling::text, (due_at <= moment)::text, coalesce(timeline < line, false)::text,
        CASE WHEN o.polling THEN 'polling' END)
      RETURNING a.entry,
        CASE WHEN a.notice IS NOT NULL AND (repeats > 0 OR NOT a.unwatched) THEN pg_notify('toolgate_call', a.notice || ' ' || o.id)::text END
    )
    SELECT entry, CASE WHEN entry IN (SELECT entry FROM crowded) THEN 'no_room' ELSE 'moved' END, 0, 0 FROM asked
    WHERE CASE WHEN entry IN (SELECT entry FROM moved) THEN false
               ELSE change_id IS DISTINCT FROM (SELECT change_id FROM open_calls WHERE id = asked.id) END;
  END IF;

  IF opens IS NOT NULL THEN
    FOR c IN
      SELECT *, CASE
        -- As a subquery, so that it is found by its id, and not among all that run.
        WHEN parent_claim IS NOT NULL AND parent_claim IS DISTINCT FROM (
          SELECT CASE WHEN status = 'running' AND NOT cancelling THEN runs END FROM open_calls WHERE id = asked.parent_id)
        THEN 'parent_lost'
        WHEN keys IS NOT NULL AND (SELECT true FROM open_calls WHERE idempotency = ANY (keys) LIMIT 1) THEN 'key_taken' END AS refusal,
        CASE WHEN max_queued IS NOT NULL THEN 'queue_full' WHEN max_running IS NOT NULL THEN 'no_room' END AS when_full
      FROM jsonb_to_recordset(opens) AS asked (
        entry integer, id uuid, tool text, parent_id uuid, parent_claim integer, keys text[], max_queued integer,
        max_running integer, rates text[], rate_calls integer[], rate_seconds integer[])
      WHERE id IS NULL OR (SELECT true FROM open_calls WHERE id = asked.id) IS NULL
    LOOP
      reason := coalesce(c.refusal, CASE WHEN c.keys && keys_taken THEN 'key_taken' END);
      IF reason IS NULL AND c.when_full IS NOT NULL THEN
        IF NOT counts ? (c.when_full || c.tool) THEN
          -- Queued calls count as running too: an approved call that waits for a slot comes before new ones.
          counts := counts || jsonb_build_object(c.when_full || c.tool, (
            SELECT count(*) FROM open_calls WHERE tool = c.tool AND awaits IS NULL
              AND status = ANY (ARRAY['queued', CASE c.when_full WHEN 'no_room' THEN 'running' ELSE 'awaiting_approval' END])));
        END IF;
        IF (counts ->> (c.when_full || c.tool))::integer >= coalesce(c.max_queued, c.max_running) THEN reason := c.when_full; END IF;
      END IF;
      IF reason IS NULL AND c.rates IS NOT NULL THEN
        SELECT 'rate_limited', t.place, t.wait_seconds INTO reason, place, wait_seconds
        FROM take_rate(c.rates, c.rate_calls, c.rate_seconds) AS t;
      END IF;
      IF reason IS NOT NULL THEN
        entry := c.entry;
        RETURN NEXT;
      ELSIF c.id IS NOT NULL THEN
        accepted := accepted || c.entry;
        keys_taken := keys_taken || c.keys[1:1];
        IF c.when_full IS NOT NULL THEN
          counts := counts || jsonb_build_object(c.when_full || c.tool, (counts ->> (c.when_full || c.tool))::integer + 1);
        END IF;
      END IF;
    END LOOP;

    IF accepted <> '{}' THEN
      INSERT INTO open_calls (
        id, principal, end_user, key_id, tool, version, effect, inline, status, queue_timeout_ms, runs, unsent_claims, approved,
        cancelling, fingerprint, sealed_arguments, sealed_context, parent_id, suspensions, rates,
        idempotency, repeats, timeline, accepted_at, due_at, deadline_at)
      SELECT
        id, principal, end_user, key_id, tool, version, effect, inline, status, queue_timeout_ms, runs, unsent_claims, approved,
        cancelling, fingerprint, sealed_arguments, sealed_context, parent_id, suspensions, rates,
        keys[1], 0, line, moment, moment + for_ms * interval '1 ms', moment + left_ms * interval '1 ms'
      FROM jsonb_to_recordset(opens) AS (
        entry integer, id uuid, principal text, end_user text, key_id uuid, tool text, version integer, effect text,
        inline boolean, status text, queue_timeout_ms integer, runs integer, unsent_claims integer, approved boolean,
        cancelling boolean, fingerprint text, sealed_arguments text, sealed_context text, parent_id uuid,
        suspensions integer, rates text[], keys text[], for_ms float8, left_ms float8)
      WHERE entry = ANY (accepted);
    END IF;
  END IF;

  IF others IS NULL THEN RETURN; END IF;
  FOR c IN SELECT * FROM jsonb_to_recordset(others) AS (entry integer, id uuid, repeats_max integer, rates text[], age_ms float8)
  LOOP
    IF c.rates IS NOT NULL THEN
      -- A window's name starts with its length. One that began after the call was counted owes it nothing.
      UPDATE rate_windows SET calls = calls - 1 WHERE name = ANY (c.rates) AND calls > 0
        AND ends_at - split_part(name, ' ', 1)::integer * interval '1 s' <= moment - (c.age_ms - 2) * interval '1 ms';
    ELSE
      UPDATE open_calls SET repeats = repeats + 1 WHERE id = c.id AND repeats < c.repeats_max;
      IF NOT FOUND THEN RETURN QUERY SELECT c.entry, 'no_room', 0, 0; END IF;
    END IF;
  END LOOP;
END $$;
