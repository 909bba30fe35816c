-- What watching a living site needs.

ALTER TABLE pages ADD COLUMN kind TEXT NOT NULL DEFAULT 'page';     -- article, list, document, page
ALTER TABLE pages ADD COLUMN found_on TEXT NOT NULL DEFAULT '';     -- of a document: the page that links to it

ALTER TABLE drafts ADD COLUMN kind TEXT;
ALTER TABLE drafts ADD COLUMN published TEXT;
ALTER TABLE drafts ADD COLUMN series TEXT;      -- the same for the numbered pages of one article
ALTER TABLE drafts ADD COLUMN part INTEGER;     -- the page's number among those
CREATE INDEX drafts_in_series ON drafts (series, part) WHERE series IS NOT NULL;
CREATE INDEX drafts_of_documents ON drafts (url_id) WHERE kind = 'document';

-- The link that a document was last known by.
CREATE TABLE attachments (
    url_id INTEGER PRIMARY KEY REFERENCES urls (id),
    link_text TEXT NOT NULL,
    found_on TEXT NOT NULL
);

ALTER TABLE changes ADD COLUMN by_rules INTEGER NOT NULL DEFAULT 0; -- 1 if the config changed, and not the site
ALTER TABLE sites ADD COLUMN known_url_id INTEGER NOT NULL DEFAULT 0;   -- URLs with a higher id are new in this pass
CREATE INDEX urls_kept ON urls (site_id, revisit_at) WHERE state = 'kept';
CREATE INDEX urls_called_for ON urls (site_id) WHERE revisit_at = '';

CREATE TABLE alerts (
    name TEXT PRIMARY KEY,
    query TEXT,                 -- what alert_matches was made for; NULL before the alert's first run
    checked_run_id INTEGER NOT NULL DEFAULT 0,
    delivered_at TEXT,
    error TEXT                  -- why the last delivery failed
) WITHOUT ROWID;

-- Pages that have matched, and so never fire again.
CREATE TABLE alert_matches (
    alert TEXT NOT NULL,
    url_id INTEGER NOT NULL REFERENCES urls (id),
    PRIMARY KEY (alert, url_id)
) WITHOUT ROWID;

-- What has yet to be delivered: a row for each channel, so that one that fails does not repeat the others.
CREATE TABLE alert_outbox (
    id INTEGER PRIMARY KEY,
    alert TEXT NOT NULL,
    channel TEXT NOT NULL,      -- "webhook", or "notify 1" and so on
    url_id INTEGER REFERENCES urls (id),    -- NULL for a problem of a run
    message TEXT NOT NULL       -- JSON
);
