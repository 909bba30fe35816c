-- Answers to the usual questions. docs/database.md describes them.

CREATE VIEW site_states AS
SELECT name AS site, state, coalesce(reason, error) AS reason, count(*) AS urls
FROM urls JOIN sites ON sites.id = site_id WHERE role = 'page' GROUP BY 1, 2, 3;

CREATE VIEW missing_urls AS
SELECT url, state, coalesce(reason, error) AS reason, detail, status,
       (SELECT url FROM urls AS via WHERE via.id = urls.via_id) AS found_on
FROM urls WHERE role = 'page' AND id NOT IN (SELECT id FROM pages);

CREATE VIEW page_links AS
SELECT source.url AS from_url, target.url AS to_url, kind, text, target.state AS to_state
FROM links JOIN urls AS source ON source.id = from_id JOIN urls AS target ON target.id = to_id;

CREATE VIEW broken_links AS
SELECT target.url, target.status, target.error, source.url AS linked_from, kind, text,
       target.failing_since_run_id >= pass_run_id AS new
FROM urls AS target JOIN sites ON sites.id = target.site_id
CROSS JOIN links ON to_id = target.id JOIN urls AS source ON source.id = from_id
WHERE target.error IS NOT NULL AND target.role != 'robots';

CREATE VIEW page_changes AS
SELECT run_id, started_at AS at, urls.url, change, coalesce(title, old_title) AS title
FROM changes JOIN runs ON runs.id = run_id JOIN urls ON urls.id = url_id LEFT JOIN pages ON pages.id = url_id;

CREATE VIEW fetch_log AS
SELECT run_id, at, url, fetches.status, size, duration_ms, fetches.error, fetches.detail, depth,
       (SELECT url FROM urls AS via WHERE via.id = urls.via_id) AS found_on
FROM fetches JOIN urls ON urls.id = url_id;

CREATE VIEW duplicate_pages AS
SELECT text_hash, copies, url, title
FROM (SELECT text_hash, count(*) AS copies FROM pages GROUP BY 1 HAVING copies > 1) JOIN pages USING (text_hash);

CREATE VIEW page_records AS
SELECT url, name, position, data FROM records JOIN urls ON id = url_id;
