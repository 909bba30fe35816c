-- What the indexer writes. docs/index-format.md explains the blobs.

-- An immutable index of some pages. Each page is live in one segment of each kind.
CREATE TABLE segments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,         -- text (a page's own words), links (what points to it, and where it stands)
    ready INTEGER NOT NULL,     -- 0 while a merge writes or clears it; searches ignore it then
    page_count INTEGER NOT NULL,
    word_count INTEGER NOT NULL,
    first_page_id INTEGER NOT NULL,
    last_page_id INTEGER NOT NULL,
    page_ids BLOB NOT NULL,     -- postings name a page by its place in this array
    facts BLOB NOT NULL         -- for each page: field lengths, and what else ranking needs
);

-- Pages that have changed or gone since their segment was written.
CREATE TABLE deletions (
    segment_id INTEGER NOT NULL REFERENCES segments (id),
    page_id INTEGER NOT NULL,
    PRIMARY KEY (segment_id, page_id)
) WITHOUT ROWID;

-- A common term has a row to itself. Rare ones share a row with their neighbours in sorted order.
CREATE TABLE postings (
    id INTEGER PRIMARY KEY,
    segment_id INTEGER NOT NULL REFERENCES segments (id),
    first_term TEXT NOT NULL,
    terms TEXT NOT NULL,        -- separated by spaces
    frequencies BLOB NOT NULL,  -- for each term: its pages, and its count in each of their fields
    positions BLOB NOT NULL
);
CREATE UNIQUE INDEX postings_by_term ON postings (segment_id, first_term);
