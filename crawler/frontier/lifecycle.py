"""What becomes of a URL: when it is next due, and whether it is kept, removed or held. No I/O happens here.

Each decision takes a record of facts, whose fields are columns of the view `url_facts`, and gives a value with a
reason. The reason is stored, and `why` prints it.

Removing a page is the one thing a crawl can do that the user may regret, and a page's kind is only the parser's guess.
So every wait ends, a page that is not parsed yet is not judged, and a loss that looks like a fault of the site is held
until the site recovers or the user says --force.
"""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from siteseek.crawldb.pagers import is_onward_text, is_pager_text
from siteseek.crawldb.times import stamp
from siteseek.crawler.states import EntryKind, Fate, Hold, Revisit, Skip, State

MARGIN = 0.9  # a page due in a day must not slip past tomorrow's run by a few minutes
GROWTH = {"adaptive": 2, "new": 4}  # of the wait, at each visit
SHORTENING = 0.5 / GROWTH["adaptive"]  # of a wait that has just grown, if the text turns out to have changed
KEPT_GROWTH = 4
KEPT_FIRST_WAIT = 24  # times the shortest wait
RECENT = timedelta(days=7)  # an older article is seldom corrected
LONGEST_DAY = timedelta(hours=36)  # from a date's midnight in UTC until it has ended in every time zone
MENU_TEXT_BYTES = 24  # a menu's links are shorter than headlines
HUB_PAGES = 3
SPOT_CHECKS = 3  # old pages that each run asks for under revisit = "new"
REFUSALS = (401, 402, 403, 451)  # a paywall's answers, which waiting does not change
REFUSED_SECONDS = 86_400  # how long an entry that has left its feed is still asked for after one

MASS_PAGES = 20
MASS_SHARE = 0.3
SAME_BODY_PAGES = 3


class Policy(NamedTuple):
    """The settings that the decisions depend on."""

    revisit: str
    revisit_hours: Sequence[float]
    unlinked: str

    @property
    def shortest_wait_seconds(self) -> float:
        return self.revisit_hours[0] * 3600

    @property
    def longest_wait_seconds(self) -> float:
        return self.revisit_hours[1] * 3600


# When is it due?


class Visited(NamedTuple):
    id: int
    url: str
    state: str
    depth: int
    fetched_at: str
    revisit_seconds: float | None
    has_body: bool
    is_parsed: bool
    kind: str | None
    published: str | None
    via_kind: str | None  # of the page that led to it, or "listing"
    via_text: str | None  # of that page's link; a listing gives the lastmod
    lastmod: str | None  # in any listing
    link_texts: str | None
    children: str  # JSON
    entry_kind: str | None
    is_lost_listing: bool


class Due(NamedTuple):
    reason: Revisit
    at: str | None = None  # None is the next run


def is_due(policy: Policy, moment: str, revisit_at: str | None, fetched_at: str | None, depth: int) -> bool:
    """For a URL in the frontier. One that is not due is there to pass on a new path, and gets no request."""
    if policy.revisit == "always" or depth == 0 or not revisit_at:
        return True
    return revisit_at <= moment or (fetched_at or "") > moment  # the clock was ahead at that fetch


def after_request(
    policy: Policy, seconds: float | None, reason: str | None, *, is_answer: bool, is_kept: bool
) -> tuple[float | None, str | None]:
    """The URL's wait from now on, and its reason for being due. With no reason, `next_visit` has yet to decide."""
    least, most = policy.shortest_wait_seconds, policy.longest_wait_seconds
    if reason == Revisit.SPOT_CHECK and is_answer:  # it came early, so the wait has not been served
        return seconds, None
    if is_kept:
        return min(max((seconds or 0) * KEPT_GROWTH, least * KEPT_FIRST_WAIT), most), None
    if policy.revisit == "always":
        return seconds, Revisit.ALWAYS
    if not is_answer:
        return seconds, reason if reason == Revisit.NEXT_PAGE else Revisit.UNANSWERED
    return min(max((seconds or 0) * GROWTH[policy.revisit], least), most), None


def next_visit(url: Visited, policy: Policy) -> Due | None:
    """None while that depends on a body that is not parsed yet."""
    if policy.revisit == "always" and url.state != State.KEPT:
        return Due(Revisit.ALWAYS)
    if url.revisit_seconds is None:
        return Due(Revisit.UNANSWERED)
    longest = policy.longest_wait_seconds
    wait = min(url.revisit_seconds, longest)
    if url.state == State.KEPT:
        return _after(url, wait, Revisit.ARCHIVED)
    if url.depth == 0:
        return Due(Revisit.SEED)
    if url.is_lost_listing:  # a deployment may have left it out, and nothing else would tell of its return
        return Due(Revisit.LIST)
    if url.has_body and not url.is_parsed:
        return None
    if url.lastmod and _may_change_again(url.lastmod, url.fetched_at):
        return Due(Revisit.MODIFIED_TODAY)
    is_new_only = policy.revisit == "new"
    if url.kind != "article" and _is_later_page(url.link_texts or ""):
        return _after(url, longest if is_new_only else wait, Revisit.LATER_PAGE)
    has_lastmod = url.via_kind == "listing" and bool(url.via_text)  # which will tell when it changes
    if url.entry_kind:  # its feed or list has said what it is, which beats a guess
        is_list = url.entry_kind == EntryKind.LIST_PAGE
    else:
        is_list = url.state == State.LISTING or (url.kind == "list" and url.via_kind != "article")
    if is_list:
        return _after(url, wait, Revisit.BACKING_OFF) if has_lastmod else Due(Revisit.LIST)
    if not (has_lastmod or url.entry_kind) and _may_be_list(url, policy):
        return Due(Revisit.MAY_BE_LIST)
    if is_new_only and _is_stable(url, wait, has_lastmod):
        return _after(url, longest, Revisit.STABLE)
    return _after(url, wait, Revisit.BACKING_OFF)


def spot_checks(policy: Policy, unlinked: int) -> int:
    """How many waiting pages a pass asks for all the same, the longest unseen first, to find silent edits.

    The unlinked pages that it asks for are old pages too, and take all of the places but one.
    """
    return SPOT_CHECKS - min(unlinked, max(SPOT_CHECKS - 1, 0)) if policy.revisit == "new" else 0


def is_modified(lastmod: str, earlier_lastmod: str, fetched_at: str) -> bool:
    """Whether a listing tells of a change since the page was last fetched."""
    return lastmod > earlier_lastmod if earlier_lastmod else _end_of(lastmod) >= fetched_at


def _after(url: Visited, seconds: float, reason: Revisit) -> Due:
    wait = timedelta(seconds=min(seconds, 1e10) * MARGIN)  # for ever, and still a date
    return Due(reason, stamp(datetime.fromisoformat(url.fetched_at) + wait))


def _is_day(lastmod: str) -> bool:
    return len(lastmod) == len("2025-03-05") and lastmod < "9999"


def _end_of(lastmod: str) -> str:
    return stamp(datetime.fromisoformat(lastmod) + LONGEST_DAY) if _is_day(lastmod) else lastmod


def _may_change_again(lastmod: str, fetched_at: str) -> bool:
    """A lastmod that is only a date stays the same through all of that day's edits."""
    return _is_day(lastmod) and fetched_at < _end_of(lastmod) and lastmod <= _end_of(fetched_at[:10])


def _is_later_page(link_texts: str) -> bool:
    texts = [text for text in link_texts.split("\n") if text]
    return all(map(is_pager_text, texts)) and any(map(is_onward_text, texts))


def _may_be_list(url: Visited, policy: Policy) -> bool:
    """By its place in the site, whatever the parser took it for."""
    if url.state != State.FETCHED or url.kind == "document":
        return False
    children = json.loads(url.children)
    if "article" not in (url.kind, url.via_kind) and any(children.values()):
        return True  # its scripts link to articles
    if policy.revisit != "new":
        return False
    folder = url.url.rpartition("index.")[0] or url.url.rstrip("/") + "/"
    if url.kind != "page" and sum(child.startswith(folder) for child in children) > 1:
        return True
    if url.depth > 1 or url.via_kind == "listing":
        return False
    return url.kind != "article" or len((url.via_text or "").encode()) < MENU_TEXT_BYTES or len(children) >= HUB_PAGES


def _is_stable(url: Visited, wait_seconds: float, has_lastmod: bool) -> bool:
    if url.kind == "article" and url.published:
        age = datetime.fromisoformat(url.fetched_at) - datetime.fromisoformat(url.published)
        return age.total_seconds() + wait_seconds * MARGIN >= RECENT.total_seconds()
    return url.kind == "document" or (has_lastmod and url.kind != "list")


# Does it outlive its links?


class Unlinked(NamedTuple):
    id: int
    url: str
    depth: int
    fate: str | None
    failing_since: str | None
    has_body: bool
    is_parsed: bool
    kind: str | None
    is_in_series: bool
    via_kind: str | None
    is_attached: bool  # a page that is kept links to it
    entry_kind: str | None
    status: int | None
    is_withdrawn: bool  # this pass asked for it and got no page, as with a 404, a 301 or a noindex


def fate_of(url: Unlinked, policy: Policy, moment: str, *, is_in_scope: bool = True) -> Fate:
    if not is_in_scope:
        return Fate.LEFT_OUT
    if policy.unlinked == "remove":
        return Fate.REMOVED
    if not url.has_body:  # it may be an article that rolled off its list before it could be fetched
        is_refused = url.entry_kind == EntryKind.ENTRY and url.status in REFUSALS
        patience = REFUSED_SECONDS if is_refused else policy.longest_wait_seconds
        return Fate.REMOVED if _failing_seconds(url.failing_since, moment) > patience else Fate.OWED
    if url.fate and Fate(url.fate).is_kept:  # a later guess about its kind must not delete it
        return Fate(url.fate)
    if policy.unlinked == "keep":
        return Fate.KEPT_BY_SETTING
    if url.entry_kind in (EntryKind.ENTRY, EntryKind.PART):
        return Fate.KEPT_LISTED
    if not url.is_parsed:
        return Fate.UNDECIDED
    if url.kind == "article" or url.is_in_series:
        return Fate.KEPT_ARTICLE
    # Under revisit = "new" the later pages of a list are not fetched, so what was on a list may still be on one.
    if url.via_kind == "list" and (url.kind == "document" or (url.kind == "page" and policy.revisit == "new")):
        return Fate.KEPT_LISTED
    return Fate.KEPT_ATTACHMENT if url.is_attached else Fate.REMOVED


def is_kept(url: Unlinked, fate: Fate) -> bool:
    """A page may be withdrawn before the pass sees that its links are gone, and that answer stands."""
    return (fate.is_kept or fate == Fate.UNDECIDED) and not url.is_withdrawn


def is_hopeless(failing_since: str | None, policy: Policy, moment: str) -> bool:
    return _failing_seconds(failing_since, moment) > policy.longest_wait_seconds


def _failing_seconds(failing_since: str | None, moment: str) -> float:
    return (datetime.fromisoformat(moment) - datetime.fromisoformat(failing_since or moment)).total_seconds()


# Does an entry stand in for its page?

_OUT_OF_REACH = (Skip.ROBOTS, Skip.FILE_TYPE, Skip.PRIVATE_ADDRESS, Skip.OUT_OF_SCOPE, Skip.NOFOLLOW, Skip.OTHER_SHARD)


class Listed(NamedTuple):
    """An entry of a feed or list."""

    id: int
    url: str
    state: str
    reason: str | None
    error: str | None
    status: int | None
    had_body: bool


def stands_in(url: Listed, policy: Policy, *, stood_in: bool, is_wanted: bool, leads_to_own_page: bool | None) -> bool:
    """Whether the entry's own title, summary and date make its page. They never revive a page that was removed.

    `leads_to_own_page` is None unless it redirects, and false if that ends at no page, or at one that others share.
    """
    if url.had_body or not is_wanted:
        return False
    if leads_to_own_page:  # unless it has moved for good, it may just be the last that leads to a paywall
        return stood_in and url.status not in (301, 308)
    if url.state == State.UNREACHED:
        return stood_in and policy.unlinked != "remove"
    if url.state in (State.NOINDEX, State.OFF_TOPIC, State.FORGOTTEN, State.IMPORTED):
        return False
    is_out_of_reach = url.state in (State.FAILED, State.GONE) or url.reason in _OUT_OF_REACH
    return stood_in or is_out_of_reach or bool(url.error) or leads_to_own_page is False


# Is a loss believed?


class Change(NamedTuple):
    """A searchable page that the site has since replaced or lost."""

    id: int
    depth: int
    via_id: int | None
    via_kind: str | None
    state: str
    fate: str | None
    is_lost: bool
    answer: int | None
    earlier_answer: int

    @property
    def is_unlinked(self) -> bool:
        return self.state == State.UNREACHED or (self.fate == Fate.REMOVED and self.state == State.FETCHED)


class SiteFacts(NamedTuple):
    pages: int  # those that the pass could have lost
    new_pages: int
    is_pass_open: bool
    is_down_since_hold: bool
    destinations: Mapping[int, int]  # by the id of a page that now redirects, that of the page that it ends at


def holds_of(changes: Sequence[Change], site: SiteFacts, *, force: bool) -> dict[int, Hold]:
    """The changes that must not take effect yet, by id."""
    replaced = _replaced_by_one_body(changes, SAME_BODY_PAGES)
    moved = {destination: url_id for url_id, destination in site.destinations.items()}.values()  # one to each page
    lost = {one.id for one in changes if one.is_lost or one.is_unlinked}.difference(moved)
    holds: dict[int, Hold] = {}
    if site.is_pass_open:
        holds = dict.fromkeys(lost | _replaced_by_one_body(changes, 2), Hold.PASS_OPEN)
    if force:
        return holds
    # A list that drops as many old entries as it gains new ones is rolling, and not broken.
    dropped = sum(one.id in lost and one.is_unlinked and one.via_kind in ("list", "listing") for one in changes)
    rolled = min(dropped, max(site.new_pages - len(moved), 0))
    # A site does not lose a third of its pages overnight, but a bad deployment looks just like that.
    if len(lost | replaced) - rolled > max(MASS_PAGES, MASS_SHARE * site.pages) or site.is_down_since_hold:
        holds |= dict.fromkeys(lost, Hold.MASS_LOSS)
    for one in sorted(changes, key=lambda one: one.depth):  # a maintenance page also hides the links behind it
        if one.id in replaced or (one.is_unlinked and holds.get(one.via_id or 0) == Hold.SAME_BODY):
            holds[one.id] = Hold.SAME_BODY
    return holds


def _replaced_by_one_body(changes: Sequence[Change], least_pages: int) -> set[int]:
    """Copies of one page change together, so only pages that differed count."""
    groups: dict[int, list[Change]] = defaultdict(list)
    for one in changes:
        if one.answer is not None:
            groups[one.answer].append(one)
    suspects = (group for group in groups.values() if len({one.earlier_answer for one in group}) >= least_pages)
    return {one.id for group in suspects for one in group}
