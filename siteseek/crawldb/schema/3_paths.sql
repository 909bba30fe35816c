-- Paths from the seeds outlast a pass, so that the next one reads only what is due. See crawler/frontier/paths.py.

ALTER TABLE sites ADD COLUMN path_rules TEXT;   -- a digest of the rules that its paths hold under; NULL if they may not

UPDATE urls SET recheck = 'fate', reach = CASE
    WHEN reached_run_id < pass_run_id THEN 'lost'
    WHEN reason IS NULL OR visited_run_id >= pass_run_id THEN 'wanted'
    ELSE 'left_out' END
FROM sites WHERE sites.id = site_id AND reached_run_id IS NOT NULL;

-- Of a sitemap or feed that lists URLs out of scope. See crawler/frontier/listings.py.
ALTER TABLE urls ADD COLUMN listed_prefixes TEXT;   -- JSON: by host, the path prefixes whose URLs were stored
CREATE INDEX urls_listed_in_part ON urls (site_id) WHERE listed_prefixes IS NOT NULL;
-- Older formats do not tell what was left out, so each is fetched whole once.
UPDATE urls SET etag = NULL, last_modified = NULL WHERE state = 'listing';

-- The origins whose robots.txt a site's URLs are subject to.
CREATE TABLE site_origins (
    site_id INTEGER NOT NULL REFERENCES sites (id),
    origin TEXT NOT NULL,
    PRIMARY KEY (site_id, origin)
) WITHOUT ROWID;

-- A number sorts before any text, so a URL with no wait comes first.
CREATE INDEX urls_due ON urls (site_id, ifnull(revisit_at, 0)) WHERE reach = 'wanted';
CREATE INDEX urls_by_via ON urls (via_id, ifnull(revisit_at, 0)) WHERE reach != 'lost';
CREATE INDEX urls_to_recheck ON urls (site_id, recheck) WHERE recheck IS NOT NULL;
CREATE INDEX urls_to_schedule ON urls (site_id) WHERE revisit_reason IS NULL AND fetched_at IS NOT NULL;
CREATE INDEX urls_waiting ON urls (site_id, fetched_at) WHERE revisit_at IS NOT NULL;
CREATE INDEX urls_by_visit ON urls (site_id, visited_run_id) WHERE visited_run_id IS NOT NULL;
CREATE INDEX urls_listings ON urls (host) WHERE role = 'listing';
CREATE INDEX urls_explained ON urls (site_id, state, reason) WHERE reason IS NOT NULL OR detail IS NOT NULL;

-- Every page of a site may link to its home page, and these are the few links that a question about it needs.
CREATE INDEX links_in_listings ON links (to_id) WHERE kind IN ('listed', 'listing');
CREATE INDEX links_to_sections ON links (to_id) WHERE anchors != '';
