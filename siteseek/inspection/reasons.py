"""The explanation and advice that `why` prints for each stored state and reason."""

from __future__ import annotations

from typing import NamedTuple

from siteseek.crawler.states import Failure, Fate, Hold, Revisit, Skip, State


class Meaning(NamedTuple):
    explanation: str
    advice: str | None = None


_AS_SEED = "give it as a seed"

STATES = {
    State.QUEUED: Meaning(
        "It was found, but the crawl has not come to it.",
        "Run `siteseek run`; if a budget ends it early, raise max_pages or max_minutes.",
    ),
    State.FETCHED: Meaning("It was fetched, and is searchable."),
    State.KEPT: Meaning(
        "It has outlived its links, and stays searchable until it answers 404 or 410.",
        'To drop such pages, set unlinked = "remove"; to drop this one, use `siteseek forget`.',
    ),
    State.LISTING: Meaning("It is a sitemap or feed, which is read for its links and is no page itself."),
    State.REDIRECT: Meaning("It redirects, so the page is kept under the URL that it leads to."),
    State.NOINDEX: Meaning(
        "It says noindex, in a robots meta tag or an X-Robots-Tag header.",
        "If the site is yours, take that out, or set obey_noindex = false in its [sites.NAME] table.",
    ),
    State.OFF_TOPIC: Meaning(
        "It was fetched, but is not on the topic.", "Add keywords to topic, or lower topic_threshold."
    ),
    State.GONE: Meaning("The server says that there is no such page.", "Restore it, or fix the links to it."),
    State.FAILED: Meaning("It could not be fetched.", "The next run tries again."),
    State.SKIPPED: Meaning("It was skipped."),
    State.UNREACHED: Meaning(
        "The last whole crawl found no link to it any more.", f"Link to it, list it in a sitemap, or {_AS_SEED}."
    ),
    State.IMPORTED: Meaning("It was imported, and is searchable."),
    State.FORGOTTEN: Meaning(
        "It was removed with `siteseek forget`, so no crawl or import takes it.",
        "`siteseek forget --undo` with this URL allows it again.",
    ),
}

SKIPS = {
    Skip.OUT_OF_SCOPE: Meaning(
        "It lies outside the scope of every site.", f"Add a --scope that holds it, or {_AS_SEED}."
    ),
    Skip.EXCLUDED: Meaning("It matches a pattern in exclude.", "Narrow that pattern in the config."),
    Skip.NOT_INCLUDED: Meaning("It matches no pattern in include.", "Add one for it in the config."),
    Skip.FILE_TYPE: Meaning(
        "It is of a type that is not kept.", "If it is a document that siteseek reads, add its type to content_types."
    ),
    Skip.URL_TOO_LONG: Meaning("It is too long to be a real page's address.", "Link to the page by a shorter URL."),
    Skip.REPEATING_PATH: Meaning(
        "Its path repeats itself, as when a relative link leads in circles.", f"If it is a real page, {_AS_SEED}."
    ),
    Skip.TOO_MANY_PARAMETERS: Meaning(
        "Its query has so many parameters that it looks like a trap.",
        f"List the needless ones in drop_parameters, or {_AS_SEED}.",
    ),
    Skip.TOO_MANY_VARIANTS: Meaning(
        "Its path was already met with too many other queries.", "Set drop_parameters, or raise max_query_variants."
    ),
    Skip.TOO_DEEP: Meaning("It lies too many links from a seed.", "Raise --depth, or add a seed nearer to it."),
    Skip.TOO_FAR_OFF_TOPIC: Meaning(
        "Too many off-topic pages in a row lead to it.", "Raise topic_hops, or add keywords to topic."
    ),
    Skip.NOFOLLOW: Meaning(
        "No link that a crawl follows leads to it: each is nofollow, stands on a page that is not crawled, or "
        "announces a feed on a page that is more than one link from a seed.",
        f"Link to it plainly, or {_AS_SEED}.",
    ),
    Skip.ROBOTS: Meaning(
        "The site's robots.txt forbids it.",
        "If the site is yours, add an Allow line, or set obey_robots = false in its [sites.NAME] table.",
    ),
    Skip.PRIVATE_ADDRESS: Meaning(
        "A public site pointed to it, and it has a private address.",
        "If the host is yours, name it in a seed or in --scope.",
    ),
    Skip.TOOL_VIEW: Meaning(
        "It is an action or a view that a tool makes, such as a logout, an edit form or a history, and not content.",
        "To crawl it all the same, add a pattern for it to allow_views.",
    ),
    Skip.OTHER_SHARD: Meaning("Its host belongs to another shard.", "Ask again with --shards, or ask that shard."),
}

FAILURES = {
    Failure.HTTP: Meaning("The server answered with an error.", "The next run tries again."),
    Failure.DNS: Meaning("Its host's name could not be looked up.", "Check the spelling, and your network."),
    Failure.CONNECTION: Meaning("The connection failed.", "Check that the server is up; the next run tries again."),
    Failure.TLS: Meaning(
        "The secure connection failed.", "For a private CA set ca_file; for a site with no https, use http://."
    ),
    Failure.TIMEOUT: Meaning("The server took too long.", "Raise timeout_seconds, or lower --concurrency."),
    Failure.PROXY: Meaning("The proxy failed.", "Check the proxy's address and login."),
    Failure.TOO_LARGE: Meaning("Its body is over the size limit.", "Raise max_body_megabytes."),
    Failure.UNREADABLE: Meaning("Its body could not be read.", "Fix the file, or exclude it."),
    Failure.BAD_REDIRECT: Meaning(
        "Its redirect leads nowhere.", "Fix the redirect; for a long chain, raise max_redirects."
    ),
    Failure.ROBOTS_UNREACHABLE: Meaning(
        "Its host's robots.txt could not be fetched, and until it can, nothing there may be.",
        "Have /robots.txt answer 200 or 404; the next run tries again.",
    ),
    Failure.HOST_UNAVAILABLE: Meaning(
        "Its host kept failing or asked for a long wait, so the run left it alone.",
        "Try later, with a longer --delay or a higher max_wait_seconds.",
    ),
    Failure.NEEDS_SCRIPTS: Meaning(
        "It needs scripts to render its text, and there was no browser to run them.",
        "In siteseek's folder, run `pip install '.[render]'` and `playwright install --with-deps chromium`. "
        "If Chromium's sandbox cannot start, set browser_sandbox = false.",
    ),
    Failure.NOT_RENDERED: Meaning("Its scripts did not render it.", "Open it in a browser; the next run tries again."),
    Failure.CHALLENGE: Meaning(
        "The site answers with a bot challenge, which siteseek does not solve.",
        "Ask the site's owner to let your user_agent through, or raise --delay.",
    ),
    Failure.LOGIN: Meaning(
        "It asks for a login, or the login has expired.", "Log in with a browser, and give its cookies in cookies_file."
    ),
}

ADVICE_BY_STATUS = {
    401: "Set basic_auth, cookies or headers.",
    403: "The site may refuse crawlers, or want a login; see user_agent, cookies and headers.",
    429: "Raise --delay, or lower --concurrency.",
}

_FORCE = "If that is meant, run again with --force."

HOLDS = {
    Hold.MASS_LOSS: Meaning(
        "It vanished along with much of its site, which may be a fault there, so its last text stays searchable.",
        _FORCE,
    ),
    Hold.SAME_BODY: Meaning(
        "Pages of its site that differed now answer with one text, as under maintenance, so its last text stays.",
        _FORCE,
    ),
    Hold.PASS_OPEN: Meaning(
        "It has vanished or been replaced, which takes effect when the crawl of its site is finished.",
        "Run `siteseek run`.",
    ),
}

HELD_BY_SETTINGS = "The settings now leave out much of its site, so its last text stays searchable for now."

# Each follows "Nothing links to it any more."
FATES = {
    Fate.KEPT_ARTICLE: "It is kept, since it was taken for an article.",
    Fate.KEPT_ATTACHMENT: "It is kept, since it is an attachment of a page that is kept.",
    Fate.KEPT_LISTED: "It is kept, since it was found on a list or in a feed.",
    Fate.KEPT_BY_SETTING: 'It is kept, since unlinked = "keep".',
    Fate.UNDECIDED: "It stays until it is parsed, and is then kept if it is an article.",
    Fate.OWED: "It was never fetched, so each run still asks for it.",
    Fate.REMOVED: 'It is not kept, since it was not taken for an article or unlinked = "remove".',
    Fate.LEFT_OUT: "It is not kept, since the scope or the patterns leave it out.",
}

# Each follows the time at which it is due.
REVISITS = {
    Revisit.ALWAYS: 'revisit = "always"',
    Revisit.SEED: "it is a seed",
    Revisit.LIST: "it is a list, a sitemap or a feed",
    Revisit.MAY_BE_LIST: "by its place in the site it may be a list",
    Revisit.MODIFIED_TODAY: "its lastmod is a day that had not ended at its last fetch",
    Revisit.UNANSWERED: "its last visit gave no answer to go by",
    Revisit.MODIFIED: "a sitemap, feed or list has added, changed or dropped its entry",
    Revisit.NEXT_PAGE: "the page before it in its list has new links",
    Revisit.SPOT_CHECK: "it is one of the pages that have gone unseen the longest",
    Revisit.UNLINKED: "it has lost its last link",
    Revisit.HELD: "it is held",
    Revisit.REFETCH: "what was made of its last answer no longer holds",
    Revisit.BACKING_OFF: "its wait grows with each visit",
    Revisit.ARCHIVED: "it is kept, and its wait grows with each visit",
    Revisit.LATER_PAGE: "it is a later page of a list, which is fetched sooner if the page before it has new links",
    Revisit.STABLE: "it is an old article or a document, or a lastmod will tell when it changes",
}

# Why a stored body may not be searchable. `why` also gives these keys as its `reason`.
STAGES = {
    "joined": Meaning("It is a later page of an article, so its text is found under the first page's URL."),
    "not_parsed": Meaning(
        "Its latest body is stored, but not yet parsed.", "Run `siteseek parse` and `siteseek index`."
    ),
    "not_reparsed": Meaning(
        "Its latest body could not be parsed, so its last good text is still searchable.",
        "Fix the file, or exclude it.",
    ),
    "needs_ocr": Meaning(
        "It has scanned pages, which need the ocr extra to be read. Any other text that it has is searchable.",
        "In siteseek's folder, run `pip install '.[ocr]'`, and then `siteseek run`.",
    ),
    "awaits_ocr": Meaning(
        "It has scanned pages that OCR has yet to read. That is a run's last step.",
        "Let the run finish, or run `siteseek parse` and `siteseek index`.",
    ),
    "ocr_failed": Meaning(
        "It has scanned pages that OCR could not read. Any other text that it has is searchable.",
        "Fix the file, or exclude it.",
    ),
    "not_indexed": Meaning("Its latest text is stored, but not yet indexed.", "Run `siteseek index`."),
    "unreadable": Meaning("Its body is stored, but could not be parsed.", "Fix the file, or exclude it."),
    "records_only": Meaning("Its site is crawled for records alone.", "To search its text, unset records_only."),
    "no_text": Meaning(
        "It has no title and no text.",
        'If scripts fill it in, set render = "always". `siteseek show --body` has what was stored.',
    ),
}

STANDS_IN = "It is searchable by the title, summary and date that its feed or list gives."

NOT_IMPORTED = Meaning(
    "Its host's pages were imported, and no import has brought this one.",
    "Import it, and check that --base-url gives it this URL; or give it as a seed.",
)

FORGET_UNDONE = Meaning(
    "Its `forget` was undone, and it has not been fetched or imported since.", "Run `siteseek run`, or import it."
)

NEVER_LINKED = Meaning(
    "It is in scope and allowed, but no crawled page or sitemap links to it.",
    f"Link to it, list it in a sitemap, or {_AS_SEED}.",
)
