-- Side text, and more detail about changes.

ALTER TABLE pages ADD COLUMN side_text TEXT NOT NULL DEFAULT '';    -- comments, bylines and the like: a line for each

-- 1 for a list page that appeared or disappeared. Such changes are counted, but not listed.
ALTER TABLE changes ADD COLUMN of_list INTEGER NOT NULL DEFAULT 0;
-- A change's new version is normally the next change's old version, or the current page. These columns keep it once a
-- reparse has replaced that.
ALTER TABLE changes ADD COLUMN new_title TEXT;
ALTER TABLE changes ADD COLUMN new_text TEXT;

DROP VIEW page_changes;
CREATE VIEW page_changes AS
SELECT run_id, started_at AS at, urls.url, change, coalesce(new_title, title, old_title) AS title
FROM changes JOIN runs ON runs.id = run_id JOIN urls ON urls.id = url_id LEFT JOIN pages ON pages.id = url_id
WHERE NOT of_list;
