-- For the metric of how far sealing is behind.
ALTER TABLE unsealed ADD at timestamptz(3) NOT NULL DEFAULT CURRENT_TIMESTAMP;
