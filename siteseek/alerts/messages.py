"""The wording of a message for people to read, as styled spans. `markup.py` writes them in each channel's format."""

from __future__ import annotations

from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, Literal, NamedTuple

from siteseek.alerts.hits import AlertHit
from siteseek.crawldb.wording import counted, printable
from siteseek.diffs import Run, changed_paragraphs, shortened

Message = dict[str, Any]  # {alert, hits}, and perhaps {problem, sites, ended} or {test}

MAX_TITLE_CHARACTERS = 200

_NOUNS = {"new": "new page", "changed": "edit", "removed": "removal"}
_LABELS = {"changed": "Changed: ", "removed": "Removed: "}


class Span(NamedTuple):
    """Text, with no markup in it."""

    style: Literal["kept", "removed", "added", "title", "link"]
    text: str


class Detail(NamedTuple):
    """How much of a hit a message shows. `DETAILS` goes from most to least."""

    paragraphs: int  # of a diff
    changed: int  # characters of each run of changed words
    context: int  # characters on either side of it
    snippet: bool


DETAILS = (Detail(20, 600, 80, True), Detail(6, 200, 30, True), Detail(3, 100, 15, False), Detail(1, 60, 10, False))
MAX_RUNS_PER_PARAGRAPH = 30
MAX_COUNTED_PARAGRAPHS = 50

NEW_LINE = Span("kept", "\n")


def subject_of(message: Message) -> str:
    if "test" in message:
        about = "a test"
    elif "problem" in message:
        about = "a problem has ended" if message.get("ended") else "a problem"
        sites = message.get("sites", [])
        about += f" ({sites[0]})" if len(sites) == 1 and sites[0] != message["alert"] else ""
    else:
        counts = Counter(hit.get("change", "new") for hit in message["hits"])
        about = ", ".join(counted(counts[change], noun) for change, noun in _NOUNS.items() if counts[change])
    return _one_line(f"{message['alert']}: {about}")


def body_of(message: Message, detail: Detail = DETAILS[0]) -> list[Span]:
    if "test" in message:
        return [Span("kept", "This channel works.")]
    if "problem" in message:
        return [Span("kept", printable(message["problem"]))]
    spans = [span for hit in message["hits"] for span in (NEW_LINE, NEW_LINE, *_entry(hit, detail))]
    return [span for span in spans[2:] if span.text]


def _entry(hit: AlertHit, detail: Detail) -> Iterator[Span]:
    if heading := _LABELS.get(hit.get("change", "new"), "") + _cut(_one_line(hit["title"]), MAX_TITLE_CHARACTERS):
        yield from (Span("title", heading), NEW_LINE)
    yield Span("link", hit["url"])
    paragraphs = _first_paragraphs(hit.get("diff", ""))
    shown = paragraphs[: detail.paragraphs]
    for runs in shown:
        yield NEW_LINE
        for n, run in enumerate(shortened(runs, detail.context)[:MAX_RUNS_PER_PARAGRAPH]):
            if n and (runs[n - 1].kind, run.kind) == ("removed", "added"):
                yield Span("kept", " ")
            yield Span(run.kind, _cut(_one_line(run.text), detail.changed))
        if len(runs) > MAX_RUNS_PER_PARAGRAPH:
            yield Span("kept", "…")
    if more := len(paragraphs) - len(shown):
        at_least = "at least " if len(paragraphs) == MAX_COUNTED_PARAGRAPHS else ""
        yield from (NEW_LINE, Span("kept", f"… and {at_least}{counted(more, 'more changed paragraph')}"))
    if detail.snippet and hit["snippet"] and not shown:
        yield from (NEW_LINE, Span("kept", _one_line(hit["snippet"])))


@lru_cache(maxsize=128)
def _first_paragraphs(diff: str) -> list[list[Run]]:
    """Cached, since a word diff is slow and a hit is formatted many times while its message is sized."""
    return list(islice(changed_paragraphs(diff), MAX_COUNTED_PARAGRAPHS))


def _one_line(text: str) -> str:
    """Remove line breaks, so that a page cannot make its text look like another entry of the message."""
    return printable(" ".join(text.splitlines()))


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def pieces_of(spans: Sequence[Span], fits: Callable[[Sequence[Span]], bool]) -> Iterator[list[Span]]:
    """Split a message into pieces that fit, at line ends where possible so that URLs stay whole.

    This comes before markup is added, so no piece has unbalanced markup.
    """
    text, start = "".join(span.text for span in spans), 0

    def piece(end: int) -> list[Span]:
        found, at = [], 0
        for style, words in spans:
            if part := words[max(start - at, 0) : max(end - at, 0)]:
                found.append(Span(style, part))
            at += len(words)
        return found

    while start < len(text):
        end = len(text)
        if not fits(piece(end)):
            end = start + max(bisect(range(start + 1, end), False, key=lambda end: not fits(piece(end))), 1)
            if (line_end := text.rfind("\n", start, end + 1)) > start:
                end = line_end
        yield piece(end)
        start = len(text) - len(text[end:].lstrip("\n"))
