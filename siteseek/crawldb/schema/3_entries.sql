-- The URLs named by seeds that are feeds or lists. Such a URL belongs to the seed's site, whatever its host.
CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    url_id INTEGER NOT NULL REFERENCES urls (id),
    site_id INTEGER NOT NULL REFERENCES sites (id),
    kind TEXT NOT NULL,         -- entry, outside, list_page, part, shared
    run_id INTEGER NOT NULL REFERENCES runs (id),   -- that first named it
    title TEXT NOT NULL,
    summary TEXT NOT NULL,      -- plain text, a paragraph to a line
    published TEXT,             -- ISO 8601, with a zone if the source gave one
    stands_in INTEGER NOT NULL DEFAULT 0,   -- 1 if the URL cannot be fetched, and its page is made of this row
    slid_in INTEGER NOT NULL DEFAULT 0,     -- 1 for an old entry that came into view as newer ones were deleted
    UNIQUE (url_id, site_id)
);
CREATE INDEX entries_by_site ON entries (site_id, run_id);
CREATE INDEX entries_by_run ON entries (run_id);

CREATE TRIGGER stand_in_changed AFTER UPDATE ON entries WHEN old.stands_in OR new.stands_in BEGIN
    INSERT INTO page_queue (url_id) VALUES (new.url_id) ON CONFLICT DO UPDATE SET ticket = ticket + 1;
END;

-- A 304 would hide the entries of a feed that is already a seed.
UPDATE urls SET etag = NULL, last_modified = NULL WHERE state = 'listing' AND depth = 0;
