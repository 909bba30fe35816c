-- What finding the right section needs.

ALTER TABLE links ADD COLUMN anchors TEXT NOT NULL DEFAULT '';      -- a line for each link to a section: anchor, tab, text
ALTER TABLE pages ADD COLUMN keywords TEXT NOT NULL DEFAULT '';     -- the terms that it defines, one to a line

-- What other pages' links call a page's sections.
CREATE TABLE section_links (
    page_id INTEGER PRIMARY KEY,
    texts TEXT NOT NULL         -- JSON: by anchor, the links' texts
);


-- With [index] semantic, a vector for each of a page's passages.
CREATE TABLE vectors (
    page_id INTEGER PRIMARY KEY,
    passages BLOB NOT NULL,     -- for each: its start in the text, and a digest of it
    vectors BLOB NOT NULL       -- for each: a byte for each number
);
CREATE TABLE vector_queue (url_id INTEGER PRIMARY KEY, ticket INTEGER NOT NULL DEFAULT 0);  -- the page changed

CREATE TRIGGER page_vectors_removed AFTER DELETE ON pages BEGIN
    DELETE FROM vectors WHERE page_id = old.id;
END;
