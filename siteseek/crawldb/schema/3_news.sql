-- Which changes are news. siteseek/news/ decides.

ALTER TABLE changes ADD COLUMN verdict TEXT;        -- news, or why it is none; NULL until it is judged
ALTER TABLE changes ADD COLUMN origin_id INTEGER;   -- the page that it moved from or repeats, or a headline's list
ALTER TABLE changes ADD COLUMN old_files TEXT;      -- JSON: by line, the documents that it named before
ALTER TABLE changes ADD COLUMN new_files TEXT;      -- and after
ALTER TABLE changes ADD COLUMN old_side_text TEXT;  -- of the version replaced; an edit drops it once it is judged
ALTER TABLE changes ADD COLUMN moved_lines TEXT;    -- lines that only entered or left the main text; diffs omit them
-- A removed page's metadata, so that a query's filters still apply to it.
ALTER TABLE changes ADD COLUMN old_kind TEXT;
ALTER TABLE changes ADD COLUMN old_language TEXT;
ALTER TABLE changes ADD COLUMN old_published TEXT;

UPDATE changes SET verdict = CASE WHEN of_list THEN 'list' WHEN by_rules THEN 'rules' ELSE 'news' END;
WITH first_runs AS MATERIALIZED (
    SELECT site_id, min(run_id) AS first_run_id FROM changes JOIN urls ON id = url_id GROUP BY 1)
UPDATE changes SET verdict = 'first_crawl' WHERE change = 'new' AND verdict = 'news' AND run_id = (
    SELECT first_run_id FROM urls JOIN first_runs ON first_runs.site_id IS urls.site_id WHERE id = url_id);

CREATE INDEX changes_unjudged ON changes (run_id) WHERE verdict IS NULL;
CREATE INDEX changes_by_origin ON changes (origin_id) WHERE origin_id IS NOT NULL;
CREATE INDEX removals_by_title ON changes (old_title) WHERE change = 'removed';
CREATE INDEX articles_by_title ON pages (title) WHERE kind = 'article';

-- URLs that are still unread, and that will be no news when they are read.
CREATE TABLE unread_archive (
    url_id INTEGER PRIMARY KEY,
    was_missing INTEGER NOT NULL DEFAULT 0  -- 1 for a seed that answered 404. It will be news, and what it leads to not
);
ALTER TABLE sites ADD COLUMN judged_rules TEXT;     -- its rules when its changes were last judged; NULL for a new site
UPDATE sites SET judged_rules = '' WHERE id IN (SELECT site_id FROM urls JOIN pages USING (id));
INSERT INTO marks (name, value) SELECT 'judged_url_id', coalesce(max(id), 0) FROM urls;

-- SQLite may reuse a deleted URL's id.
CREATE TRIGGER url_dropped AFTER DELETE ON urls BEGIN
    DELETE FROM unread_archive WHERE url_id = old.id;
    UPDATE marks SET value = min(CAST(value AS INTEGER), (SELECT coalesce(max(id), 0) FROM urls))
    WHERE name = 'judged_url_id';
END;

-- Changes that a page's text does not show (links, replaced files), kept until they are judged.
CREATE TABLE link_edits (
    from_id INTEGER NOT NULL,
    to_id INTEGER NOT NULL,
    old_text TEXT,              -- NULL if the page had no such link
    PRIMARY KEY (from_id, to_id)
) WITHOUT ROWID;
CREATE TABLE replaced_files (url_id INTEGER PRIMARY KEY, hash TEXT NOT NULL, size INTEGER NOT NULL);

CREATE TRIGGER link_dropped AFTER DELETE ON links WHEN EXISTS (SELECT 1 FROM pages WHERE id = old.from_id) BEGIN
    INSERT INTO link_edits (from_id, to_id, old_text) VALUES (old.from_id, old.to_id, old.text) ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER link_gained AFTER INSERT ON links WHEN EXISTS (SELECT 1 FROM pages WHERE id = new.from_id) BEGIN
    INSERT INTO link_edits (from_id, to_id) VALUES (new.from_id, new.to_id) ON CONFLICT DO NOTHING;
END;

CREATE TRIGGER file_replaced AFTER UPDATE OF body_id ON urls WHEN old.body_id != new.body_id BEGIN
    INSERT INTO replaced_files (url_id, hash, size)
    SELECT new.id, hash, size FROM bodies
    WHERE id = old.body_id AND content_type NOT LIKE 'text/%' AND content_type NOT LIKE '%html%'
    ON CONFLICT DO NOTHING;
END;

ALTER TABLE alerts ADD COLUMN digest_at TEXT;       -- since when its digest has been collecting

-- The hits that wait for an alert's digest.
CREATE TABLE alert_digests (
    id INTEGER PRIMARY KEY,
    alert TEXT NOT NULL,
    url_id INTEGER NOT NULL REFERENCES urls (id),
    message TEXT NOT NULL       -- JSON
);
