-- The series parts and print copies that `forget` removed along with a URL, for `forget --undo` to restore.
CREATE TABLE forgotten_companions (
    url_id INTEGER PRIMARY KEY REFERENCES urls (id),
    named_id INTEGER NOT NULL REFERENCES urls (id)      -- the URL that it went with
);
