-- What today's sites need: pages that scripts draw, and manuals in several versions and languages.

ALTER TABLE urls ADD COLUMN resources TEXT;     -- JSON: what a drawn page loaded, with validators


CREATE INDEX pages_by_language ON pages (language);
