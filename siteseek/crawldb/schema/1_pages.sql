-- What the parser writes.

-- Each body as parsed, before the site's template is taken out.
CREATE TABLE drafts (
    url_id INTEGER PRIMARY KEY REFERENCES urls (id),
    body_id INTEGER NOT NULL REFERENCES bodies (id),
    host TEXT NOT NULL,
    sample_key INTEGER NOT NULL,    -- a hash of the URL: templates are learned from the lowest
    error TEXT,                     -- why the body could not be read
    misses TEXT,                    -- JSON: selectors that applied and matched nothing
    block_hashes BLOB,
    page BLOB
);
CREATE INDEX drafts_sampled ON drafts (host, sample_key);
CREATE INDEX drafts_troubled ON drafts (url_id) WHERE error IS NOT NULL OR misses IS NOT NULL;

CREATE TABLE template_blocks (
    host TEXT NOT NULL,
    hash INTEGER NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (host, hash)
) WITHOUT ROWID;

-- One row for each searchable page. Long columns come last, so that reading the others stays cheap.
CREATE TABLE pages (
    id INTEGER PRIMARY KEY REFERENCES urls (id),
    url TEXT NOT NULL,
    host TEXT NOT NULL,
    title TEXT NOT NULL,
    breadcrumb TEXT NOT NULL DEFAULT '',    -- steps joined by ' > '
    published TEXT,                         -- UTC
    published_offset_minutes INTEGER,       -- of the page's own time zone, if it gave one
    published_from TEXT,                    -- page, last_modified, first_fetch
    language TEXT NOT NULL DEFAULT '',
    author TEXT NOT NULL DEFAULT '',
    source TEXT NOT NULL DEFAULT '',
    canonical TEXT NOT NULL DEFAULT '',
    text_hash INTEGER NOT NULL,             -- equal for exact duplicates
    description TEXT NOT NULL DEFAULT '',
    sections TEXT NOT NULL DEFAULT '[]',    -- JSON: [start in text, level, heading, anchor] for each heading
    text TEXT NOT NULL
);
CREATE INDEX pages_by_text ON pages (text_hash);

CREATE TABLE records (
    url_id INTEGER NOT NULL REFERENCES urls (id),
    position INTEGER NOT NULL,
    name TEXT NOT NULL,
    data TEXT NOT NULL,         -- JSON
    PRIMARY KEY (url_id, position)
);

-- The net effect of a run on a page, with the version that the run replaced.
CREATE TABLE changes (
    run_id INTEGER NOT NULL REFERENCES runs (id),
    url_id INTEGER NOT NULL REFERENCES urls (id),
    change TEXT NOT NULL,       -- new, changed, removed
    old_title TEXT,
    old_text TEXT,
    PRIMARY KEY (run_id, url_id)
);
CREATE INDEX changes_by_url ON changes (url_id);
