"""Keys that a page shares with its other versions, its print and mobile copies, and its translations.

Each key comes from the page alone, so indexing one page never changes another. groups.py compares them.
"""

from __future__ import annotations

import re
from enum import IntEnum
from hashlib import blake2b
from typing import NamedTuple

# `standing` orders the pages that fold into one hit. The version takes the bits between these two.
IS_ORIGINAL = 1  # it is no print or mobile copy, and names no other URL as canonical
IS_NOT_SUPERSEDED = 1 << 62  # its canonical URL is not in another version
VERSION_MASK = IS_NOT_SUPERSEDED - 1 - IS_ORIGINAL

_OPENING = 1000  # characters of a text in which its title is looked for
_PART_BITS = 14
_CURRENT = ("latest", "current", "stable", "")  # lowest first; no version folder at all is the usual current one
_END = r"/(?:index\.\w+)?$"
# `/v3/` and `/latest/` always mark a version. `/dev/` and `/2/` do so only beside one of those.
_SURE = re.compile(
    r"/(latest|current|stable|v\d{1,4}(?:\.\w{1,4}){0,2}|(?:version-)?\d{1,4}(?:\.(?:\d{1,3}|x)){1,2}|\d+_\d+_\d+)(?=/)"
)
_UNSURE = re.compile(r"/(\d\d?|dev|devel|next|master|main|nightly|beta)(?=/)")
_NUMBERED = re.compile(r"[\d.]*").fullmatch  # a bare number may also be a chapter or a day
_VERSION_IN_TITLE = re.compile(r"\bv?\d+(?:\.\w+)*|\b(?:latest|current|stable|dev|devel|next|nightly|beta)\b")
_COPY_MARK = re.compile(
    r"""^(?:m|wap|mobile|amp)\.(?=\w+\.)|/(?:print|amp)(?=/?$)|(?<=\w)[._-](?:print|amp)(?=\.html?$)
      | [?&](?:(?:view|mode|format|output|layout)=(?:print|mobile|amp)
            |(?:print|printable|mobile|amp)(?:=(?:1|true|yes))?)$""",
    re.X,
)
_COPY_WORDS = re.compile(r"\b(?:print\w*|friendly|version|view|mobile|amp)\b|打印[版页]?|手机版|[\W_]+")
_LOCALE_NAMES = {"zh": "zh|cn|tw|hk|chs|cht", "ja": "ja|jp", "ko": "ko|kr"}


class Mark(IntEnum):
    """The kind of copy that a page's URL marks it as."""

    NONE = 0
    MOBILE = 1
    PRINT = 2


class GroupKeys(NamedTuple):
    address: int  # the same in every version
    canonical: int  # the same for copies
    folder: int  # the key of the version folder's parent; 0 unless the folder is certainly a version
    standing: int
    translation: int
    title: int  # the same in every version, unless the page was renamed
    mark: int
    has_version_name: bool  # the folder's name says that it is a version: true of v2 and latest, not of 1.2


class VersionFolder(NamedTuple):
    parent: str  # the host and the path before it
    name: str
    is_sure: bool


def version_folder(url: str) -> VersionFolder | None:
    """The URL's folder whose name looks like a version, if any. Only groups.py knows whether it is one."""
    path = _bare(url) + "/"
    found = _SURE.search(path) or _UNSURE.search(path)
    return VersionFolder(path[: found.start()], found[1], found.re is _SURE) if found else None


def key_of(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def text_key(text_hash: int, title: str, text: str) -> int:
    """A key for exact duplicates.

    It includes the title unless the text does: "See the attachment" under two titles is two documents.
    """
    title = " ".join(title.lower().split())
    return text_hash if title in text[:_OPENING].lower() else key_of(f"{text_hash} {title}")


def group_keys(url: str, canonical: str, title: str, language: str) -> GroupKeys:
    own = _bare(url)
    original = _COPY_MARK.sub("", own).removeprefix("www.").removesuffix("/")
    named = _bare(canonical).removeprefix("www.").removesuffix("/") if canonical else original
    if original.startswith(named + "/"):  # many a site names its home page on every page
        named = original
    address, folder, version, name = _version_in(original)
    is_original = named == own.removeprefix("www.").removesuffix("/")
    standing = version << 1 | (IS_ORIGINAL if is_original else 0)
    if named == original or _version_in(named)[2] == version:
        standing |= IS_NOT_SUPERSEDED
    # Release notes and the like stand in such folders too. So do the home pages of versions, but under one title.
    is_top = bool(folder) and address == folder
    return GroupKeys(
        key_of(f"{address} {title}" if is_top else address),
        key_of(f"{named} {_COPY_WORDS.sub('', title.lower())}"),  # a wrong canonical cannot join different titles
        key_of(folder) if folder else 0,
        standing,
        key_of(_without_locale(own, language)),
        key_of(_COPY_WORDS.sub("", _VERSION_IN_TITLE.sub("", title.lower()))),
        _mark_of(own, original, named),
        not _NUMBERED(name),
    )


def _mark_of(own: str, original: str, named: str) -> Mark:
    """The kind of copy that the URL is. A script such as print.php is recognised by its canonical link."""
    if own.lower().count("print") > min(one.lower().count("print") for one in (original, named)):
        return Mark.PRINT
    return Mark.MOBILE if _COPY_MARK.search(own) else Mark.NONE


def _bare(url: str) -> str:
    return re.sub(_END, "/", url.partition("://")[2])


def _version_in(address: str) -> tuple[str, str, int, str]:
    """The address without its version folder, that folder's parent, the version's rank, and its name.

    The parent is empty unless the folder is certainly a version.
    """
    path = address + "/"
    found = _SURE.search(path) or _UNSURE.search(path)
    name = found[1] if found else ""
    if name in _CURRENT:
        rank = (1 << 3 * _PART_BITS) + _CURRENT.index(name)
    else:
        parts = [*map(int, re.findall(r"\d+", name)), 0, 0, 0][:3]
        rank = sum([min(part, (1 << _PART_BITS) - 1) << _PART_BITS * (2 - at) for at, part in enumerate(parts)])
    if not found:
        return address, "", rank, name
    before = path[: found.start()]
    return (before + path[found.end() :])[:-1], before if found.re is _SURE else "", rank, name


def _without_locale(address: str, language: str) -> str:
    code = language.lower().partition("-")[0]
    names = _LOCALE_NAMES.get(code, code)
    if not code.isalpha() or not any(name in address for name in names.split("|")):
        return address
    locale = rf"(?:{names})(?:[-_][a-z]{{2,4}})?"
    places = rf"^{locale}\.|/{locale}(?=/)|[._-]{locale}(?=\.html?$)|[?&](?:hl|lang|locale)={locale}$"
    return re.sub(_END, "/", re.sub(places, "", address, count=1, flags=re.I))
