-- Existing links from --demo, and the sessions that they opened, have no mark and rest on an owner's key. Nothing tells
-- them from that owner's own, so where the demo was ever loaded, whoever signed in with a key signs in again.
DELETE FROM sessions WHERE key_id IS NOT NULL AND EXISTS (SELECT FROM change_events WHERE actor = 'system:demo');
