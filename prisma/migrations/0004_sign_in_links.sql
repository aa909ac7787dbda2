-- Such a row is no session yet: its token can be exchanged for one, once.
ALTER TABLE sessions ADD link boolean NOT NULL DEFAULT false;
