-- Seeds that `forget` took out of sites.seeds, for `forget --undo` to put back.
CREATE TABLE forgotten_seeds (
    url_id INTEGER NOT NULL REFERENCES urls (id),
    site_id INTEGER NOT NULL REFERENCES sites (id),
    scope TEXT NOT NULL,        -- JSON
    PRIMARY KEY (url_id, site_id)
) WITHOUT ROWID;

-- Pages that are derived again from the same body. What that changes is no change of the site.
CREATE TABLE reparsing (
    url_id INTEGER PRIMARY KEY,
    body_id INTEGER NOT NULL,
    cause TEXT NOT NULL         -- rules (the user's, which `changes` lists), or internal (an upgrade, a repair, a template)
);
