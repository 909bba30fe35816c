-- What the crawler writes. docs/database.md explains each column.

CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    command TEXT NOT NULL,      -- run, crawl, parse, index, import, ...
    state TEXT NOT NULL,        -- running, paused, done, capped, stopped, interrupted, failed, killed
    started_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    finished_at TEXT,
    fetches INTEGER NOT NULL DEFAULT 0,
    bytes INTEGER NOT NULL DEFAULT 0,
    queued INTEGER NOT NULL DEFAULT 0,
    memory_bytes INTEGER NOT NULL DEFAULT 0,
    new INTEGER NOT NULL DEFAULT 0,
    changed INTEGER NOT NULL DEFAULT 0,
    unchanged INTEGER NOT NULL DEFAULT 0,
    removed INTEGER NOT NULL DEFAULT 0,
    failed INTEGER NOT NULL DEFAULT 0,
    indexed INTEGER NOT NULL DEFAULT 0,
    error TEXT
);

CREATE TABLE log (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs (id),
    at TEXT NOT NULL,
    level TEXT NOT NULL,        -- info, warning, error
    message TEXT NOT NULL
);
CREATE INDEX log_by_run ON log (run_id);

CREATE TABLE sites (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    seeds TEXT NOT NULL DEFAULT '{}',       -- JSON: those given on the command line, each with its --scope
    landings TEXT NOT NULL DEFAULT '[]',    -- JSON: where seeds redirected to, which widens the scope
    pass_run_id INTEGER REFERENCES runs (id),   -- the run that began the latest pass over the site
    pass_open INTEGER NOT NULL DEFAULT 0,       -- 1 until that pass ends; the next run resumes an open one
    last_run_id INTEGER REFERENCES runs (id),
    held INTEGER NOT NULL DEFAULT 0,            -- pages whose removal waits for --force
    not_before TEXT,                            -- a host asked, by Retry-After, to be left alone until then
    scope_rules TEXT,           -- digests of the settings that the pass ran under
    content_rules TEXT
);

CREATE TABLE bodies (
    id INTEGER PRIMARY KEY,
    hash TEXT NOT NULL UNIQUE,
    content_type TEXT NOT NULL,
    size INTEGER NOT NULL,
    content BLOB                -- zstd; NULL once parsed, on a site crawled for its records alone
);

CREATE TABLE urls (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL UNIQUE,
    host TEXT NOT NULL,
    site_id INTEGER REFERENCES sites (id),
    role TEXT NOT NULL DEFAULT 'page',  -- page, listing (a sitemap or feed), robots
    state TEXT NOT NULL,
    reason TEXT,                -- why it is skipped
    error TEXT,                 -- why the last visit failed
    detail TEXT,                -- the rule, robots.txt line or message behind either
    depth INTEGER NOT NULL DEFAULT 0,
    off_topic_hops INTEGER NOT NULL DEFAULT 0,
    via_id INTEGER REFERENCES urls (id),        -- the step before it on the shortest path from a seed
    reached_run_id INTEGER REFERENCES runs (id),
    visited_run_id INTEGER REFERENCES runs (id),
    failing_since_run_id INTEGER REFERENCES runs (id),
    status INTEGER,
    first_fetched_at TEXT,
    fetched_at TEXT,
    revisit_at TEXT,
    revisit_seconds REAL,
    etag TEXT,
    last_modified TEXT,
    latest_body_id INTEGER REFERENCES bodies (id),  -- what the site last gave; NULL if there is no page
    body_id INTEGER REFERENCES bodies (id),         -- what is searchable; it follows when the crawl ends, unless held
    headers TEXT                -- JSON pairs of the last full response, without cookies
);
CREATE INDEX urls_by_site ON urls (site_id) WHERE site_id IS NOT NULL;
CREATE INDEX urls_by_body ON urls (body_id) WHERE body_id IS NOT NULL;
CREATE INDEX urls_failing ON urls (site_id) WHERE error IS NOT NULL;
CREATE INDEX urls_unsettled ON urls (site_id) WHERE latest_body_id IS NOT body_id;

CREATE TABLE frontier (
    url_id INTEGER PRIMARY KEY REFERENCES urls (id),
    site_id INTEGER NOT NULL REFERENCES sites (id),
    host TEXT NOT NULL,
    rank INTEGER NOT NULL,      -- the lowest goes first: a page's depth, or a little more for a listing
    redirects INTEGER NOT NULL  -- how many in a row led here
);
CREATE INDEX frontier_in_order ON frontier (site_id, host, rank);

CREATE TABLE links (
    from_id INTEGER NOT NULL REFERENCES urls (id),
    to_id INTEGER NOT NULL REFERENCES urls (id),
    kind TEXT NOT NULL,         -- link, nofollow, redirect, listing (to a sitemap or feed), listed (in one)
    text TEXT NOT NULL,         -- the distinct link texts, one to a line
    PRIMARY KEY (from_id, to_id)
) WITHOUT ROWID;
CREATE INDEX links_by_target ON links (to_id);

CREATE TABLE fetches (
    id INTEGER PRIMARY KEY,
    run_id INTEGER NOT NULL REFERENCES runs (id),
    url_id INTEGER NOT NULL REFERENCES urls (id),
    at TEXT NOT NULL,
    duration_ms INTEGER NOT NULL,
    status INTEGER,
    size INTEGER NOT NULL,
    error TEXT,
    detail TEXT,
    body_id INTEGER REFERENCES bodies (id)
);
CREATE INDEX fetches_by_url ON fetches (url_id);
CREATE INDEX fetches_by_run ON fetches (run_id);

CREATE TABLE robots (
    origin TEXT PRIMARY KEY,
    fetched_at TEXT NOT NULL,
    text TEXT NOT NULL          -- the rules last read; empty if the host has none
);

-- Pages whose links another shard has yet to hear of.
CREATE TABLE outbox (
    shard INTEGER NOT NULL,
    from_id INTEGER NOT NULL REFERENCES urls (id),
    redirects INTEGER NOT NULL,
    ticket INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (shard, from_id)
) WITHOUT ROWID;

-- Small facts about the whole file, such as the version of the rules that made a stage's output.
CREATE TABLE marks (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
) WITHOUT ROWID;
