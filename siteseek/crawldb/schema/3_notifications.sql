-- The problems that an alert has reported, kept until they end.
CREATE TABLE alert_problems (
    alert TEXT NOT NULL,
    site TEXT NOT NULL,
    kind TEXT NOT NULL,
    run_id INTEGER NOT NULL REFERENCES runs (id),   -- that found it
    PRIMARY KEY (alert, site, kind)
) WITHOUT ROWID;
DELETE FROM marks WHERE name = 'last_problem';
UPDATE alert_outbox SET message = json_object('problem', json_extract(message, '$'), 'sites', json('[]'), 'ended', json('false'))
WHERE url_id IS NULL;

-- Each message that was sent, or that failed. It holds no text of a page, so `forget` has nothing to erase here.
CREATE TABLE alert_deliveries (
    id INTEGER PRIMARY KEY,
    run_id INTEGER REFERENCES runs (id),
    at TEXT NOT NULL,
    alert TEXT NOT NULL,
    channel TEXT NOT NULL,
    service TEXT NOT NULL,      -- such as Slack or mail; empty if the URL could not be used
    subject TEXT NOT NULL,
    urls TEXT NOT NULL,         -- JSON: those of its hits
    delivered INTEGER NOT NULL,
    error TEXT
);
CREATE INDEX alert_deliveries_by_run ON alert_deliveries (delivered, run_id);
