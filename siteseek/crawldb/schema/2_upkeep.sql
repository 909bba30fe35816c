-- Seeds that `forget` took out of sites.seeds, for `forget --undo` to put back.
CREATE TABLE forgotten_seeds (
    url_id INTEGER NOT NULL REFERENCES urls (id),
    site_id INTEGER NOT NULL REFERENCES sites (id),
    scope TEXT NOT NULL,        -- JSON
    PRIMARY KEY (url_id, site_id)
) WITHOUT ROWID;

-- Bodies that are parsed again for a reason of ours, an upgrade or a repair. What that changes is no change of the site.
CREATE TABLE reparsing (url_id INTEGER PRIMARY KEY, body_id INTEGER NOT NULL);
