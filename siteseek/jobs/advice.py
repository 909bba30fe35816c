"""The warnings at the end of a crawl: what looks wrong, and what to try."""

from __future__ import annotations

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator

from siteseek.crawldb.bodies import unpack
from siteseek.crawldb.wording import counted
from siteseek.crawler.frontier.passes import Pass
from siteseek.crawler.sites import Site
from siteseek.crawler.states import CUT_SHORT, REFUSED_REQUEST, UNRENDERED_PART, Failure, Hold, Skip, State
from siteseek.crawler.urls import folder_of, host_of

FEW_PAGES = 10
STRAY_SHELL_SHARE = 0.02  # so few shells, such as a manual's own search page, earn a warning and are no problem
SHELL_CHARACTERS = 100
SHELL_SAMPLE = 50

_NEXT_STEPS: dict[str | None, str] = {
    Failure.DNS: "check its spelling and your network",
    Failure.CONNECTION: "check the address, and that the server is up",
    Failure.TIMEOUT: "check your network, or raise timeout_seconds",
    Failure.TLS: "for a private CA set ca_file, and for a site with no https write http://",
    Failure.PROXY: "check the proxy's address and login",
    Failure.TOO_LARGE: "raise max_body_megabytes",
    Failure.ROBOTS_UNREACHABLE: "nothing may be fetched until it answers, so try again later",
    Failure.HOST_UNAVAILABLE: "try again later",
    Failure.NOT_RENDERED: "see whether it works in a browser",
    Failure.CHALLENGE: "siteseek solves none, so ask the site's owner to let your user_agent through",
    Failure.LOGIN: "log in with a browser, and give its cookies in cookies_file",
}
_LIMITS = {
    Skip.TOO_DEEP: "raise --depth if they are real pages",
    Skip.TOO_MANY_VARIANTS: "set drop_parameters or exclude, or raise max_query_variants",
    Skip.PRIVATE_ADDRESS: "name the host in a seed or --scope if it is yours",
}


def count_visits(connection: sqlite3.Connection, run_id: int) -> tuple[int, int]:
    """The pages that the run found unchanged, and the URLs that failed. Those that were not due are neither."""
    unchanged, failed = connection.execute(
        """SELECT total(error IS NULL AND EXISTS (SELECT 1 FROM pages WHERE id = urls.id)
                        AND NOT EXISTS (SELECT 1 FROM changes WHERE run_id = ?1 AND url_id = urls.id)),
                  count(error)
           FROM urls WHERE site_id IN (SELECT id FROM sites WHERE last_run_id = ?1)
             AND visited_run_id = ?1 AND role = 'page'
             AND (revisit_at IS NULL OR id IN (SELECT url_id FROM fetches WHERE run_id = ?1))""",
        (run_id,),
    ).fetchone()
    return int(unchanged), failed


def is_dead_seed(connection: sqlite3.Connection, seed: str) -> bool:
    sql = "SELECT 1 FROM urls WHERE url = ? AND (error = 'dns' OR state IN ('gone', 'forgotten'))"
    return bool(connection.execute(sql, (seed,)).fetchone())


def why_unreachable(connection: sqlite3.Connection, site: Site, site_id: int, first_run_id: int) -> str | None:
    row = connection.execute(
        """SELECT url, reason, error, detail, status FROM urls
            WHERE site_id = ? AND visited_run_id >= ? AND role != 'robots' AND reason IS NOT 'other_shard'
              AND coalesce(reason, error) IS NOT NULL ORDER BY depth, id LIMIT 1""",
        (site_id, first_run_id),
    ).fetchone()
    if row is None:
        forgotten = "SELECT 1 FROM urls WHERE url = ? AND state = 'forgotten'"
        seed = next((url for url in site.seeds if connection.execute(forgotten, (url,)).fetchone()), None)
        return seed and f"The seed {seed} was forgotten; drop it, or let it back in with `siteseek forget --undo`."
    url, reason, error, detail, status = row
    if reason == Skip.ROBOTS:
        return f"The site's robots.txt forbids {url}; `siteseek why` with that URL shows the line."
    if reason == Skip.FILE_TYPE:
        return f"{url} is {detail or 'a file of no known type'}, which is not kept; start from a web page."
    if reason:
        return f"{url} was not fetched, since {detail}; {_LIMITS[reason]}."
    if error == Failure.HTTP:
        by_status = {
            401: "set basic_auth, cookies or headers",
            403: "the site may refuse crawlers, or want a login",
        }
        step = by_status.get(status, "check the address" if status in (404, 410) else "try again later")
        return f"Cannot fetch {url}: it answered {status}; {step}."
    return f"Cannot fetch {url}: {detail.rstrip('.')}; {_NEXT_STEPS.get(error, 'check the address')}."


def interstitials(connection: sqlite3.Connection, name: str, *, only_serious: bool = False) -> Iterator[str]:
    """What stands in the place of a site's pages. A login matters only for a seed, or a page that once had text."""
    found = connection.execute(
        """SELECT error, count(*), url, detail, min(depth) FROM urls
           WHERE site_id = (SELECT id FROM sites WHERE name = ?1) AND role = 'page' AND error IS NOT NULL
             AND (error IN ('needs_scripts', 'challenge') OR error = 'login' AND (depth = 0 OR body_id IS NOT NULL))
           GROUP BY error HAVING NOT ?2 OR error != 'needs_scripts' OR total(depth = 0 OR body_id IS NOT NULL)
             OR count(*) > ?3 * (SELECT count(body_id) FROM urls AS one WHERE one.site_id = urls.site_id)""",
        (name, only_serious, STRAY_SHELL_SHARE),
    )
    for error, count, url, detail, _ in found:
        pages = f"{counted(count, 'page')} of {name}, such as {url}" if count > 1 else url
        yield {
            Failure.NEEDS_SCRIPTS: f"The site needs scripts to render {pages}, and {detail}.",
            Failure.CHALLENGE: f"A bot challenge stands in the place of {pages}; {_NEXT_STEPS[Failure.CHALLENGE]}.",
            Failure.LOGIN: f"A login is missing or has expired for {pages}; {_NEXT_STEPS[Failure.LOGIN]}.",
        }[error]


def _rendering_gaps(connection: sqlite3.Connection, site_pass: Pass) -> Iterator[str]:
    """Pages that scripts failed to render, or rendered without a part."""
    gaps = {
        "not_drawn": "could not be rendered, and will be tried again",
        REFUSED_REQUEST: "may lack text",
        CUT_SHORT: "could not be opened to the end",
        UNRENDERED_PART: "could be read only in part",
    }
    found = connection.execute(
        """SELECT coalesce(error, gap.value), count(*), min(url), detail FROM urls
           JOIN json_each(?2) AS gap ON iif(error IS NULL, instr(detail, gap.value) = 1, error = gap.value)
           WHERE site_id = ?1 AND detail IS NOT NULL AND state IN ('fetched', 'failed')
           GROUP BY 1, instr(detail, ?3) > 0""",
        (site_pass.site_id, json.dumps(list(gaps)), REFUSED_REQUEST),
    )
    for gap, count, url, detail in found:
        yield f"{counted(count, 'page')} of {site_pass.site.name} {gaps[gap]}, such as {url}: {detail}."


def holds(connection: sqlite3.Connection, name: str) -> Iterator[str]:
    found = connection.execute(
        """SELECT hold, reason IN ('excluded', 'not_included', 'out_of_scope') IS 1, count(*), min(url) FROM urls
           WHERE site_id = (SELECT id FROM sites WHERE name = ?) AND hold IS NOT NULL AND hold != 'pass_open'
           GROUP BY 1, 2""",
        (name,),
    )
    for hold, is_by_settings, count, url in found:
        if is_by_settings:
            yield (
                f"The scope, include or exclude now leaves out {counted(count, 'page')} of {name}, such as {url}. "
                "That is much of the site, so their last text is held; if it is intended, run with --force."
            )
            continue
        trouble = "now all answer with one text, as under maintenance" if hold == Hold.SAME_BODY else "vanished"
        yield (
            f"{counted(count, 'page')} of {name} {trouble}, such as {url}. That may be a fault of the site, so their "
            "last text is held, and each run asks for them again; if it is intended, run with --force."
        )


def _quiet_losses(connection: sqlite3.Connection, site_pass: Pass) -> Iterator[str]:
    """What no broken link would show."""
    name, values = site_pass.site.name, (site_pass.site_id, site_pass.first_run_id)
    removed = connection.execute(
        """SELECT state = 'noindex', count(*), min(url) FROM changes CROSS JOIN urls ON id = url_id
           WHERE +site_id = ? AND run_id >= ? AND change = 'removed' AND (state = 'noindex' OR reason = 'robots')
           GROUP BY 1""",
        values,
    )
    for is_noindex, count, url in removed:
        cause, key = ("a new noindex", "obey_noindex") if is_noindex else ("a new ban in robots.txt", "obey_robots")
        yield (
            f"{name} lost {counted(count, 'page')} to {cause}, such as {url}; "
            f"if the site is yours, set {key} = false in its [sites.NAME] table."
        )
    count, url, detail = connection.execute(
        """SELECT count(*), min(url), detail FROM urls
           WHERE site_id = ? AND visited_run_id >= ? AND state = 'kept' AND error IS NOT NULL""",
        values,
    ).fetchone()
    if count:
        yield f"{name} failed to give {counted(count, 'kept page')}, such as {url} ({detail}); the last text stays."


def warnings(connection: sqlite3.Connection, site_pass: Pass, *, is_capped: bool) -> Iterator[str]:
    name, settings = site_pass.site.name, site_pass.site.settings
    yield from holds(connection, name)
    yield from _quiet_losses(connection, site_pass)
    for reason, step in _LIMITS.items():
        is_meant = reason == Skip.TOO_DEEP and (settings.depth < type(settings).depth or settings.follow != "links")
        if not is_meant and (count := _count_skipped(connection, site_pass, reason)):
            yield f"{name} skipped {counted(count, 'URL')} as {reason}; {step}."
    (pages,) = connection.execute(
        "SELECT count(*) FROM (SELECT 1 FROM urls WHERE site_id = ? AND body_id IS NOT NULL LIMIT ?)",
        (site_pass.site_id, FEW_PAGES),
    ).fetchone()
    yield from (obstacles := [*interstitials(connection, name), *_rendering_gaps(connection, site_pass)])
    if pages < FEW_PAGES and not (is_capped or obstacles) and (cause := _why_so_few(connection, site_pass, pages)):
        yield f"{name} gave {'only ' + counted(pages, 'page') if pages else 'no pages'}: {cause}."
    if settings.render == "never" and _is_made_by_scripts(connection, site_pass):
        yield f'Most pages of {name} are empty shells that scripts fill in; set render = "auto" to have them rendered.'


def _count_skipped(connection: sqlite3.Connection, site_pass: Pass, reason: Skip) -> int:
    select = "SELECT count(*) FROM urls WHERE site_id = ? AND state = 'skipped' AND reason = ?"
    return int(connection.execute(select, (site_pass.site_id, reason)).fetchone()[0])


def _why_so_few(connection: sqlite3.Connection, site_pass: Pass, pages: int) -> str | None:
    states = {row[0] for row in connection.execute("SELECT state FROM urls WHERE site_id = ?", (site_pass.site_id,))}
    if not pages and State.NOINDEX in states:
        return "its pages say noindex; if the site is yours, set obey_noindex = false in its [sites.NAME] table"
    if not pages and State.OFF_TOPIC in states:
        return "none was on the topic; add keywords, lower topic_threshold or raise topic_hops"
    settings = site_pass.site.settings
    if settings.follow == "none" or not settings.depth:  # the seeds are all that the user wants
        return None
    (is_nofollow,) = connection.execute(
        """SELECT min(kind = 'nofollow') FROM urls CROSS JOIN links ON from_id = id
           WHERE site_id = ? AND depth = 0 AND role = 'page' AND kind != 'redirect'""",
        (site_pass.site_id,),
    ).fetchone()
    if is_nofollow and pages <= len(site_pass.site.seeds):
        return "its seed says nofollow, which siteseek obeys; give a sitemap as a seed, or see obey_noindex"
    if connection.execute(
        "SELECT 1 FROM entries WHERE site_id = ? AND kind != 'shared'", (site_pass.site_id,)
    ).fetchone():
        return None  # a feed or list is as long as it is
    if settings.follow == "entries":
        is_source = "SELECT 1 FROM url_facts WHERE site_id = ? AND (kind = 'list' OR depth = 0 AND state = 'listing')"
        if connection.execute(is_source, (site_pass.site_id,)).fetchone():
            return None  # it is empty for now, or its entries lead to other sites
        return 'no entries were found on its seed; if there are any, set entry_selector, as in "ul.news"'
    if pages and site_pass.previous_run_id and not site_pass.has_new_scope:
        return None  # its first run has said so, and the user has kept it as it is
    rows = connection.execute(
        "SELECT url FROM urls WHERE site_id = ? AND reason = 'out_of_scope' LIMIT 1000", (site_pass.site_id,)
    )
    outside = [url for (url,) in rows]
    names = {host_of(seed).removeprefix("www.") for seed in site_pass.site.seeds}
    if nearby := [url for url in outside if host_of(url).removeprefix("www.") in names]:
        wider = _common_folder([*nearby, *site_pass.site.seeds]) or _common_folder(nearby[:1])
        return f"{counted(len(nearby), 'link')} on its host led out of the scope; try --scope {wider}"
    if below := [url for url in outside if host_of(url).endswith(tuple(f".{name}" for name in names))]:
        return f"its links lead to subdomains such as {host_of(below[0])}; set subdomains = true"
    causes = {
        Skip.ROBOTS: "robots.txt forbids {}",
        Skip.EXCLUDED: "exclude matches {}",
        Skip.NOT_INCLUDED: "{} matched no include pattern, so nothing linked from there was found",
        Skip.TOO_FAR_OFF_TOPIC: "{} led too far from a page on the topic; add keywords, or raise topic_hops",
        Skip.OUT_OF_SCOPE: "{} pointed to other hosts; add those with --scope if you want them",
    }
    counts = Counter({reason: _count_skipped(connection, site_pass, reason) for reason in causes})
    reason, count = counts.most_common(1)[0]
    return causes[reason].format(counted(count, "URL")) if count > pages else None


def _common_folder(urls: list[str]) -> str | None:
    folder = folder_of(urls[0])
    while not all(url.partition("//")[2].startswith(folder.partition("//")[2]) for url in urls):
        if folder.count("/") == 3:
            return None
        folder = folder_of(folder[:-1])
    return folder


def _is_made_by_scripts(connection: sqlite3.Connection, site_pass: Pass) -> bool:
    rows = connection.execute(
        """SELECT iif(coalesce(length(text), 0) < ?, content, NULL), content_type
           FROM urls JOIN drafts ON url_id = urls.id JOIN bodies ON bodies.id = urls.body_id
           LEFT JOIN pages ON pages.id = urls.id WHERE site_id = ? LIMIT ?""",
        (SHELL_CHARACTERS, site_pass.site_id, SHELL_SAMPLE),
    ).fetchall()
    return sum(_is_empty_shell(*body) for body in rows if body[0]) > len(rows) / 2


def _is_empty_shell(content: bytes, content_type: str) -> bool:
    from siteseek.crawldb.markup import decode, parse_tree  # few runs come this far
    from siteseek.crawler.discover.interstitials import has_own_text, is_shell

    tree = parse_tree(decode(unpack(content), content_type)[1])
    return is_shell(tree) and not has_own_text(tree)
