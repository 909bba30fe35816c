-- What becomes of a URL, with the reasons. crawler/frontier/lifecycle.py decides.

ALTER TABLE urls ADD COLUMN revisit_reason TEXT;    -- why it is due at revisit_at; NULL until that is decided
ALTER TABLE urls ADD COLUMN fate TEXT;              -- what becomes of it now that nothing links to it
ALTER TABLE urls ADD COLUMN reach TEXT;             -- whether a path from a seed leads to it; NULL if none ever did
ALTER TABLE urls ADD COLUMN recheck TEXT;           -- what a pass has yet to decide of it, since its path changed
ALTER TABLE urls ADD COLUMN hold TEXT;              -- why the site's latest answer has not taken effect
ALTER TABLE urls ADD COLUMN text_digest INTEGER;    -- of the text in that answer, if it differs from the stored body
ALTER TABLE sites ADD COLUMN policy TEXT;           -- JSON: the settings that those decisions were made under
ALTER TABLE sites ADD COLUMN paged_url_id INTEGER;  -- the last URL seen before its lists were last read to their end

UPDATE urls SET revisit_seconds = NULL WHERE revisit_at IS NULL AND revisit_seconds IS NOT NULL;
UPDATE urls SET revisit_at = NULL, revisit_reason = 'modified' WHERE revisit_at = '';
UPDATE urls SET fate = coalesce(
    (SELECT iif(kind = 'article', 'kept_article', 'kept_listed') FROM drafts WHERE url_id = urls.id), 'undecided'
) WHERE state = 'kept';
UPDATE urls SET hold = 'mass_loss', revisit_at = NULL, revisit_reason = 'held', etag = NULL, last_modified = NULL
WHERE latest_body_id IS NOT body_id AND site_id IN (SELECT id FROM sites WHERE held);

DROP INDEX urls_called_for;
CREATE INDEX urls_due_now ON urls (site_id) WHERE revisit_reason IN ('modified', 'next_page');
CREATE INDEX urls_held ON urls (site_id) WHERE hold IS NOT NULL;

-- The revisit interval depends on the page's kind and date, so it is decided again once the page is parsed.
CREATE TRIGGER draft_added AFTER INSERT ON drafts BEGIN
    UPDATE urls SET revisit_reason = NULL WHERE id = new.url_id AND revisit_at IS NOT NULL;
END;

-- The facts about a URL that lifecycle decisions use. The crawler reads the parser's tables only through this view.
-- SQLite works out only the columns that a query names.
CREATE VIEW url_facts AS
SELECT urls.id, urls.url, urls.site_id, urls.role, urls.state, urls.reason, urls.error, urls.status, urls.depth,
       urls.via_id, urls.reach, urls.recheck, urls.visited_run_id, urls.fetched_at,
       urls.revisit_at, urls.revisit_seconds, urls.revisit_reason, urls.fate,
       (SELECT started_at FROM runs WHERE id = urls.failing_since_run_id) AS failing_since,
       urls.body_id IS NOT NULL AS has_body,
       urls.latest_body_id IS NOT urls.body_id AS is_pending,
       urls.latest_body_id IS NULL AS is_lost,
       urls.latest_body_id IS NULL AND urls.state != 'unreached'
           AND coalesce(urls.visited_run_id, 0) >= (SELECT pass_run_id FROM sites WHERE id = urls.site_id) AS is_withdrawn,
       -- Keys for finding pages with identical text: in the pending response, and in the stored one.
       iif(urls.latest_body_id IS NOT urls.body_id AND urls.state IN ('fetched', 'kept', 'noindex', 'off_topic'),
           coalesce((SELECT urls.text_digest FROM pages WHERE id = urls.id), urls.latest_body_id), NULL) AS answer,
       coalesce((SELECT text_hash FROM pages WHERE id = urls.id), urls.body_id) AS earlier_answer,
       drafts.url_id IS NOT NULL AS is_parsed,
       urls.first_fetched_at IS NOT NULL AS had_body,
       (SELECT kind FROM entries WHERE url_id = urls.id AND site_id = urls.site_id) AS entry_kind,
       urls.role = 'listing' AND urls.state = 'gone'
           AND EXISTS (SELECT 1 FROM fetches WHERE url_id = urls.id AND status IN (200, 304)) AS is_lost_listing,
       drafts.kind, drafts.published,
       drafts.series IS NOT NULL AS is_in_series,
       iif(via.state = 'listing', 'listing', (SELECT kind FROM drafts WHERE url_id = via.id)) AS via_kind,
       (SELECT text FROM links WHERE from_id = via.id AND to_id = urls.id) AS via_text,
       (SELECT max(text) FROM links WHERE to_id = urls.id AND kind IN ('listed', 'listing')) AS lastmod,
       (SELECT group_concat(text, char(10))
        FROM (SELECT text FROM links WHERE to_id = urls.id AND kind IN ('link', 'guessed') LIMIT 20)) AS link_texts,
       drafts.kind IS 'document' AND EXISTS (SELECT 1 FROM links JOIN urls AS source ON source.id = from_id
                                             WHERE to_id = urls.id AND source.state = 'kept') AS is_attached,
       -- The pages that are reached through this one, and for each whether only a script links to it.
       (SELECT json_group_object(child.url, links.kind = 'guessed' AND linked.kind = 'article')
        FROM links JOIN urls AS child ON child.id = to_id JOIN drafts AS linked ON linked.url_id = to_id
        WHERE from_id = iif(urls.state = 'fetched', urls.id, NULL)
          AND linked.kind IN ('article', 'page') AND linked.series IS NULL
          AND (child.via_id = urls.id OR links.kind = 'guessed')) AS children
FROM urls LEFT JOIN drafts ON drafts.url_id = urls.id LEFT JOIN urls AS via ON via.id = urls.via_id;
