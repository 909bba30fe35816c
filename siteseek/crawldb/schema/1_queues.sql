-- Work that a stage has yet to do. Triggers fill the queues, so no writer can forget to.
-- A ticket rises when its row is queued again: a stage deletes only the tickets that it has served.

CREATE TABLE parse_queue (url_id INTEGER PRIMARY KEY, ticket INTEGER NOT NULL DEFAULT 0);  -- the body changed
CREATE TABLE page_queue (url_id INTEGER PRIMARY KEY, ticket INTEGER NOT NULL DEFAULT 0);   -- the draft or template changed
CREATE TABLE index_queue (url_id INTEGER PRIMARY KEY, ticket INTEGER NOT NULL DEFAULT 0);  -- the page changed
CREATE TABLE link_queue (url_id INTEGER PRIMARY KEY, ticket INTEGER NOT NULL DEFAULT 0);   -- links to it, its depth or its site changed

CREATE TRIGGER body_replaced AFTER UPDATE OF body_id ON urls WHEN old.body_id IS NOT new.body_id BEGIN
    INSERT INTO parse_queue (url_id) VALUES (new.id) ON CONFLICT DO UPDATE SET ticket = ticket + 1;
END;

CREATE TRIGGER body_restored AFTER UPDATE OF content ON bodies WHEN old.content IS NULL AND new.content IS NOT NULL BEGIN
    INSERT INTO parse_queue (url_id) SELECT id FROM urls WHERE body_id = new.id ON CONFLICT DO UPDATE SET ticket = ticket + 1;
END;

CREATE TRIGGER page_added AFTER INSERT ON pages BEGIN
    INSERT INTO index_queue (url_id) VALUES (new.id) ON CONFLICT DO UPDATE SET ticket = ticket + 1;
END;

CREATE TRIGGER page_edited AFTER UPDATE ON pages BEGIN
    INSERT INTO index_queue (url_id) VALUES (new.id) ON CONFLICT DO UPDATE SET ticket = ticket + 1;
END;

CREATE TRIGGER page_removed AFTER DELETE ON pages BEGIN
    INSERT INTO index_queue (url_id) VALUES (old.id) ON CONFLICT DO UPDATE SET ticket = ticket + 1;
END;

CREATE TRIGGER link_added AFTER INSERT ON links BEGIN
    INSERT INTO link_queue (url_id) VALUES (new.to_id) ON CONFLICT DO UPDATE SET ticket = ticket + 1;
END;

CREATE TRIGGER link_removed AFTER DELETE ON links BEGIN
    INSERT INTO link_queue (url_id) VALUES (old.to_id) ON CONFLICT DO UPDATE SET ticket = ticket + 1;
END;

CREATE TRIGGER url_moved AFTER UPDATE OF depth, site_id ON urls
WHEN old.depth != new.depth OR old.site_id IS NOT new.site_id BEGIN
    INSERT INTO link_queue (url_id) VALUES (new.id) ON CONFLICT DO UPDATE SET ticket = ticket + 1;
END;
