-- imported_effect: the effect is the one that an import took from an MCP server, and not an admin's.
-- lost_edits: the edits of the schema that an import could not carry over, as JSON. They block the release.
ALTER TABLE tool_versions ADD imported_effect boolean, ADD lost_edits text;

-- Postgres reads no JSON that has a NUL or half of a surrogate pair in it.
CREATE FUNCTION pg_temp.as_json(stored text) RETURNS json LANGUAGE sql
RETURN regexp_replace(stored, '\\u(0000|d[89a-f]..)', '\\u0020', 'gi')::json;

-- Existing versions do not say who chose their effect, so their history decides. Where it leaves a doubt, the effect
-- counts as imported: it then lasts only while the server is trusted.
WITH remembered AS (
  -- The third digest is of the effect that the last import or check gave the tool.
  SELECT upstream, known ->> 'tool' AS tool, effect
  FROM imports, json_array_elements(pg_temp.as_json(memory) -> 'tools') AS known, unnest(ARRAY['read', 'idempotent', 'write']) AS effect
  WHERE known -> 'digests' ->> 2 = translate(left(encode(sha256(convert_to('"' || effect || '"', 'UTF8')), 'base64'), 16), '+/', '-_')
), versions AS (
  SELECT v.tool, v.version, v.upstream, parsed ->> 'effect' AS effect, made.revision, made.before IS NULL AS is_first,
    lag(parsed ->> 'effect') OVER (PARTITION BY v.tool ORDER BY v.version) AS earlier,
    -- The source gave this effect, or gave another one later.
    bool_or(parsed ->> 'effect' = remembered.effect) OVER (PARTITION BY v.tool ORDER BY v.version DESC) AS fits_source
  FROM tool_versions AS v JOIN remembered USING (tool, upstream) CROSS JOIN pg_temp.as_json(definition) AS parsed
  LEFT JOIN change_events AS made ON (made.kind, made.name, made.action, made.version) = ('tool', v.tool, 'version_created', v.version)
  WHERE parsed -> 'mcp' IS NOT NULL
), judged AS (
  SELECT tool, version,
    -- The version that set this effect. Those after it only kept it.
    max(version) FILTER (WHERE is_first OR earlier IS DISTINCT FROM effect) OVER (PARTITION BY tool ORDER BY version) AS origin,
    fits_source
    -- An import holds every version of a tool but its first.
    AND (is_first OR NOT EXISTS (
      SELECT FROM change_events WHERE (kind, name, action, revision) = ('tool', v.tool, 'released', v.revision)))
    -- Without trust, an import makes only writes.
    AND (effect = 'write' OR coalesce((
      SELECT strpos(after, '"trustAnnotations":true') > 0 FROM change_events
      WHERE (kind, name) = ('upstream', v.upstream) AND revision <= v.revision ORDER BY revision DESC LIMIT 1), true)
    ) AS imported
  FROM versions AS v
)
UPDATE tool_versions AS t SET imported_effect = true
FROM judged AS v JOIN judged AS origin ON (origin.tool, origin.version) = (v.tool, v.origin)
WHERE (t.tool, t.version) = (v.tool, v.version) AND origin.imported;

DROP FUNCTION pg_temp.as_json;
