-- Older replicas go on during a rolling upgrade. Their sealing and indexing end first, and the tables are then locked in
-- the order in which they write them.
SELECT pg_advisory_xact_lock(hashtext('toolgate seals')), pg_advisory_xact_lock(hashtext('toolgate index'));
LOCK outcomes, invocations, invocation_events, runs, run_outcomes, payloads, readings, unsealed;

-- A commit lists the hashes of its rows under one MAC, so a row needs none of its own and the sealer reads none back.
ALTER TABLE unsealed RENAME TO seal_queue;
ALTER INDEX unsealed_pkey RENAME TO seal_queue_pkey;
ALTER SEQUENCE unsealed_id_seq RENAME TO seal_queue_id_seq;
-- Null where the rows have their own MACs. Hashes do not compress.
ALTER TABLE seal_queue ADD listing text, ALTER listing SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);

-- The triggers below write here. It is also all that a replica of 0.1.0 can seal, during a rolling upgrade.
CREATE VIEW unsealed AS SELECT id, source, ids, event_ids, at FROM seal_queue WHERE listing IS NULL;

DO $$
DECLARE
  source text;
BEGIN
  FOREACH source IN ARRAY ARRAY['invocations', 'outcomes', 'invocation_events', 'runs', 'run_outcomes', 'readings'] LOOP
    EXECUTE format('ALTER TABLE %I ALTER mac DROP NOT NULL', source);
    -- A row that anyone else inserts is still queued, and so reported.
    EXECUTE format($trigger$
      CREATE OR REPLACE TRIGGER queue_for_seal AFTER INSERT ON %I REFERENCING NEW TABLE AS new_rows FOR EACH STATEMENT
      WHEN (current_setting('toolgate.rows_listed', true) IS DISTINCT FROM 'yes') EXECUTE FUNCTION %I()$trigger$,
      source, 'queue_' || source);
  END LOOP;
END $$;

-- What the arguments add to argument_values, eight bytes to a value. Null where the indexer must read the body.
ALTER TABLE payloads ADD value_hashes bytea;

-- Pass it a copy, as `value_hashes || ''` makes. It would read a stored value again for each hash.
CREATE FUNCTION hashes_in(hashes bytea) RETURNS SETOF bigint IMMUTABLE LANGUAGE sql AS $$
  SELECT ('x' || encode(substring(hashes FROM start FOR 8), 'hex'))::bit(64)::bigint FROM generate_series(1, length(hashes), 8) AS start
$$;

-- Nothing could find these once their payload is gone, whichever release erases it.
CREATE FUNCTION remove_from_index() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
  copy   bytea := OLD.value_hashes || '';
  hashes bigint[] := ARRAY(SELECT hashes_in(copy));
BEGIN
  DELETE FROM argument_values WHERE hash = ANY (hashes) AND invocation_id = OLD.invocation_id;
  RETURN NULL;
END $$;
CREATE TRIGGER remove_from_index AFTER DELETE ON payloads FOR EACH ROW WHEN (OLD.value_hashes IS NOT NULL)
EXECUTE FUNCTION remove_from_index();

-- These leave out what most calls have in common, which a search finds as quickly by the primary key.
DROP INDEX invocations_end_user_id_idx, invocations_run_id_idx, invocations_version_id_idx, outcomes_status_invocation_id_idx;
CREATE INDEX ON invocations (end_user, id) WHERE end_user IS NOT NULL;
CREATE INDEX ON invocations (run_id) WHERE run_id IS NOT NULL;
CREATE INDEX ON invocations (version, id) WHERE version > 1;
CREATE INDEX ON outcomes (status, invocation_id) WHERE status <> 'succeeded';
