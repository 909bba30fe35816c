-- What finding the right section needs.

ALTER TABLE links ADD COLUMN anchors TEXT NOT NULL DEFAULT '';      -- a line for each link to a section: anchor, tab, text
ALTER TABLE pages ADD COLUMN keywords TEXT NOT NULL DEFAULT '';     -- the terms that it defines, one to a line

-- What other pages' links call a page's sections.
CREATE TABLE section_links (
    page_id INTEGER PRIMARY KEY,
    texts TEXT NOT NULL         -- JSON: by anchor, the links' texts
);
