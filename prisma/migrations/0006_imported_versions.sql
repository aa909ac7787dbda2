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
  SELECT tool, version, upstream, remembered.effect AS remembered, parsed ->> 'effect' AS effect,
         lag(parsed ->> 'effect') OVER (PARTITION BY tool ORDER BY version) AS earlier
  FROM tool_versions JOIN remembered USING (tool, upstream), pg_temp.as_json(definition) AS parsed
  WHERE parsed -> 'mcp' IS NOT NULL
), origins AS (
  -- Each version that set an effect. The versions after it only kept that effect.
  SELECT v.tool, v.version,
    -- The source gave this effect, or gave another one later.
    EXISTS (SELECT FROM versions AS later WHERE later.tool = v.tool AND later.version >= v.version AND later.effect = v.remembered)
    -- An import holds every version of a tool but its first.
    AND (made.before IS NULL OR NOT EXISTS (
      SELECT FROM change_events WHERE (kind, name, action, revision) = ('tool', v.tool, 'released', made.revision)))
    -- Without trust, an import makes only writes.
    AND (v.effect = 'write' OR coalesce((
      SELECT strpos(after, '"trustAnnotations":true') > 0 FROM change_events
      WHERE (kind, name) = ('upstream', v.upstream) AND revision <= made.revision ORDER BY revision DESC LIMIT 1), true)
    ) AS imported
  FROM versions AS v
  LEFT JOIN change_events AS made ON (made.kind, made.name, made.action, made.version) = ('tool', v.tool, 'version_created', v.version)
  WHERE v.earlier IS DISTINCT FROM v.effect OR made.before IS NULL
)
UPDATE tool_versions AS t SET imported_effect = true FROM versions AS v
WHERE (t.tool, t.version) = (v.tool, v.version)
  AND (SELECT imported FROM origins WHERE tool = v.tool AND version <= v.version ORDER BY version DESC LIMIT 1);

DROP FUNCTION pg_temp.as_json;
