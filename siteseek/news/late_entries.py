"""Pages that were reported as new on one site, and that another site's feed or list names in a later run."""

from __future__ import annotations

import sqlite3

from siteseek.news.verdicts import Verdict


def note_late_entries(connection: sqlite3.Connection, judged_run_id: int) -> None:
    """Record each as a change, for the alerts whose `site:` filter matches only now. A site's first run is exempt."""
    connection.execute(
        """INSERT OR IGNORE INTO changes (run_id, url_id, change, new_title, new_text, of_list, verdict)
           SELECT run_id, url_id, 'new', pages.title, text, 1, ?2
           FROM entries AS named CROSS JOIN pages ON pages.id = url_id
           WHERE run_id > ?1 AND named.kind IN ('entry', 'outside') AND NOT slid_in
             AND EXISTS (SELECT 1 FROM entries WHERE site_id = named.site_id AND run_id <= ?1)
             AND EXISTS (SELECT 1 FROM changes WHERE url_id = named.url_id AND run_id <= ?1
                           AND change = 'new' AND verdict = 'news')""",
        (judged_run_id, Verdict.LISTED_LATE),
    )
