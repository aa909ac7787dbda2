-- The tools of a workflow's steps, in order.
ALTER TABLE tool_versions ADD steps text[];

-- Which step of its parent a call is.
ALTER TABLE invocations ADD step text;

ALTER TABLE open_calls
  ADD parent_id   uuid,
  -- Set for a workflow, and for nothing else: how often it has been set aside to wait for a step.
  ADD suspensions integer,
  -- The steps that it waits for now.
  ADD awaits      uuid[],
  ADD deadline_at timestamptz(3),
  -- Its clock stands still while a person decides on a step.
  ADD paused_at   timestamptz(3);
