"""The words that the crawler stores about a URL. People query them, so the values never change."""

from __future__ import annotations

from enum import StrEnum


class Role(StrEnum):
    PAGE = "page"
    LISTING = "listing"  # a sitemap or a feed
    ROBOTS = "robots"


class State(StrEnum):
    QUEUED = "queued"
    FETCHED = "fetched"
    KEPT = "kept"  # nothing links to it any more, and it stays searchable
    LISTING = "listing"
    REDIRECT = "redirect"
    NOINDEX = "noindex"
    OFF_TOPIC = "off_topic"
    GONE = "gone"  # 404 or 410
    FAILED = "failed"  # with no earlier answer to fall back on
    SKIPPED = "skipped"
    UNREACHED = "unreached"  # nothing links to it any more
    IMPORTED = "imported"
    FORGOTTEN = "forgotten"


class Reach(StrEnum):
    """Whether a path from a seed leads to a URL."""

    WANTED = "wanted"  # one does, and it is visited when it is due
    LEFT_OUT = "left_out"  # one does, but the scope, a pattern, a limit or robots.txt rules it out
    LOST = "lost"  # none does any more


class Recheck(StrEnum):
    """What a pass has yet to decide of a URL whose path has changed."""

    PATH = "path"  # the links to it have to be followed again
    FATE = "fate"  # whether it stays


class Skip(StrEnum):
    """Why a URL is not fetched, or not kept."""

    OUT_OF_SCOPE = "out_of_scope"
    EXCLUDED = "excluded"
    NOT_INCLUDED = "not_included"
    FILE_TYPE = "file_type"
    URL_TOO_LONG = "url_too_long"
    REPEATING_PATH = "repeating_path"
    TOO_MANY_PARAMETERS = "too_many_parameters"
    TOO_MANY_VARIANTS = "too_many_variants"
    TOO_DEEP = "too_deep"
    TOO_FAR_OFF_TOPIC = "too_far_off_topic"
    NOFOLLOW = "nofollow"
    ROBOTS = "robots"
    PRIVATE_ADDRESS = "private_address"
    TOOL_VIEW = "tool_view"  # such as a wiki's edit form
    OTHER_SHARD = "other_shard"


class Failure(StrEnum):
    """Why a visit failed."""

    HTTP = "http"  # the status says which
    DNS = "dns"
    CONNECTION = "connection"
    TLS = "tls"
    TIMEOUT = "timeout"
    PROXY = "proxy"
    TOO_LARGE = "too_large"
    UNREADABLE = "unreadable"
    BAD_REDIRECT = "bad_redirect"
    ROBOTS_UNREACHABLE = "robots_unreachable"
    HOST_UNAVAILABLE = "host_unavailable"
    NEEDS_SCRIPTS = "needs_scripts"  # and there is no browser to run them
    NOT_RENDERED = "not_drawn"  # people query the stored value
    CHALLENGE = "challenge"
    LOGIN = "login"


# How the `detail` of a rendered page begins, if its text may lack something.
REFUSED_REQUEST = "siteseek refused "
CUT_SHORT = "it has more to open than the limits allow"
UNRENDERED_PART = "a part of it needs scripts"
NO_ENTRY_BOX = "entry_selector matches nothing"

# The URL answers, but something else stands in the page's place. That is no broken link.
INTERSTITIALS = (Failure.NEEDS_SCRIPTS, Failure.CHALLENGE, Failure.LOGIN)


class LinkKind(StrEnum):
    LINK = "link"
    GUESSED = "guessed"  # read from a script or a JSON list, so it may be no link at all
    NOFOLLOW = "nofollow"
    ACTION = "action"  # a request for it may write, as with "Log out" and "Delete"
    REDIRECT = "redirect"
    LISTING = "listing"  # to a sitemap or feed
    LISTED = "listed"  # in one


class EntryKind(StrEnum):
    """What a URL is to a feed or list that is a seed."""

    ENTRY = "entry"
    OUTSIDE = "outside"  # an entry of a feed that lies on another site, or has no address; it is not fetched
    LIST_PAGE = "list_page"  # a later page of the list
    PART = "part"  # an entry's attachment or later page, or where an entry redirects to
    SHARED = "shared"  # it lies under this site's prefix, and a watch fetches it


class Revisit(StrEnum):
    """Why a URL is due when it is."""

    # In every run
    ALWAYS = "always"  # by the setting
    SEED = "seed"
    LIST = "list"  # or a sitemap or feed
    MAY_BE_LIST = "may_be_list"
    MODIFIED_TODAY = "modified_today"  # its lastmod is a day that had not ended at the last fetch
    UNANSWERED = "unanswered"
    # Once, as soon as possible
    MODIFIED = "modified"
    NEXT_PAGE = "next_page"
    SPOT_CHECK = "spot_check"  # one of the few old pages that each run asks for
    UNLINKED = "unlinked"
    HELD = "held"
    REFETCH = "refetch"  # what was made of its last answer no longer holds
    # After a wait
    BACKING_OFF = "backing_off"
    ARCHIVED = "archived"
    LATER_PAGE = "later_page"
    STABLE = "stable"


class Fate(StrEnum):
    """What becomes of a URL that nothing links to any more."""

    KEPT_ARTICLE = "kept_article"
    KEPT_ATTACHMENT = "kept_attachment"
    KEPT_LISTED = "kept_listed"
    KEPT_BY_SETTING = "kept_by_setting"
    UNDECIDED = "undecided"  # it is not parsed yet, and stays until it is
    OWED = "owed"  # it was found and never fetched
    REMOVED = "removed"
    LEFT_OUT = "left_out"  # by the scope or the patterns

    @property
    def is_kept(self) -> bool:
        return self.startswith("kept_")


class Hold(StrEnum):
    """Why the site's latest answer for a page has not taken effect."""

    MASS_LOSS = "mass_loss"
    SAME_BODY = "same_body"
    PASS_OPEN = "pass_open"  # it may be the start of either
