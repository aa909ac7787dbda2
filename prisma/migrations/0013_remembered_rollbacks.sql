-- rolled_back: it was rolled back, and its definition has not been released since. This outlasts retirement.
-- from_source: an import or a check made it, because its source had changed.
ALTER TABLE tool_versions ADD rolled_back boolean, ADD from_source boolean;

UPDATE tool_versions SET from_source = true WHERE created_by = 'system:drift';

WITH events AS MATERIALIZED (
  SELECT kind, name AS tool, action, version, revision,
    CASE WHEN (kind, action) = ('tool', 'rolled_back') THEN (before::json ->> 'stable')::int END AS replaced
  FROM change_events WHERE kind IN ('tool', 'rollout')
), rollbacks AS (
  -- A rollback took back the stable version, and the superseded ones that were newer than its target.
  SELECT e.tool, served.version, e.revision FROM events AS e
  JOIN events AS served ON served.tool = e.tool AND served.kind = 'tool' AND served.action IN ('released', 'rolled_back')
    AND served.revision < e.revision AND served.version > e.version AND served.version <= e.replaced
  WHERE NOT EXISTS (SELECT FROM events WHERE (tool, action, version) = (e.tool, 'version_retired', served.version) AND revision < e.revision)
  UNION
  -- A rollout that ended only because its tool was retired says nothing of the version.
  SELECT tool, version, revision FROM events AS e WHERE (kind, action) = ('rollout', 'rolled_back')
    AND NOT EXISTS (SELECT FROM events WHERE (tool, action, revision) = (e.tool, 'retired', e.revision))
), releases AS (
  SELECT tool, digest, max(revision) AS revision FROM events JOIN tool_versions USING (tool, version)
  WHERE kind = 'tool' AND action IN ('released', 'rolled_back') GROUP BY tool, digest
), standing AS (
  SELECT tool, digest, array_agg(version) AS versions, max(rollbacks.revision) AS revision
  FROM rollbacks JOIN tool_versions USING (tool, version) LEFT JOIN releases USING (tool, digest)
  WHERE rollbacks.revision > coalesce(releases.revision, 0) GROUP BY tool, digest
)
UPDATE tool_versions AS v SET rolled_back = true, state = CASE state WHEN 'held' THEN 'rolled_back' ELSE state END
FROM standing AS s
WHERE (v.tool, v.digest) = (s.tool, s.digest) AND (
  v.version = ANY(s.versions) OR v.state = 'held' AND EXISTS (
    SELECT FROM events WHERE (tool, action, version) = (v.tool, 'version_created', v.version) AND revision < s.revision));

UPDATE tool_versions SET rolled_back = false WHERE state = 'rolled_back' AND rolled_back IS NULL;
