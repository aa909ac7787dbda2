-- The reason with its code and values, as JSON. A rollout of an earlier release has none, and shows its English.
ALTER TABLE rollouts ADD COLUMN reason_sentence text;
