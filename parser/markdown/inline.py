"""One line of Markdown. Whatever a page's text holds, it stays text."""

from __future__ import annotations

import re
import string
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from urllib.parse import quote

from siteseek.parser.html.layout import tidy
from siteseek.parser.markup import Run, Style

_ENTITY = r"&(?=#?\w+;)"
_SYNTAX = re.compile(rf"[\\`*~\[\]]|<(?! )|{_ENTITY}|(?<![^\W_])_|_(?![^\W_])")
# TeX ignores a space after these, and a renderer that knows no formulas then finds no HTML, link or image in one.
_SYNTAX_IN_TEX = re.compile(rf"<(?! )|\](?=[(:])|!(?=\[)|{_ENTITY}|~(?=~)")
_TEX_COMMENT = re.compile(r"(\\.)|%[^\n]*\n")
_TEX_SIGNS = {"$": "\\$", "`": "\\grave{}", "\\": ""}  # a backslash is alone at the end, or before a backtick
_TAGS = {"strong": "strong", "emphasis": "em", "struck": "del"}


@dataclass(slots=True)
class _Span:
    """The delimiters around a stretch in one style. `signs` is Markdown's alternative to its HTML tags, if any."""

    opening: str
    closing: str
    signs: str = ""
    end: int = 0  # where in the list of pieces it closes


def line_of(runs: Iterable[Run]) -> str:
    tidied = _tidied(runs)
    # A lone dollar sign opens no formula.
    has_dollars = sum([2 if run.kind == "formula" else run.text.count("$") for run in tidied]) > 1
    pieces: list[str] = []
    spans: dict[int, _Span] = {}  # by the piece that opens each

    def write(start: int, end: int, around: tuple[str, ...]) -> None:
        while start < end:
            run = tidied[start]
            ends = {
                name: _end_of(tidied, start, end, name)
                for name, value in zip(Style._fields, run.style, strict=True)
                if value and name not in around
            }
            if not ends:
                pieces.append(_written(run, has_dollars))
                start += 1
                continue
            if run.text.startswith(" "):  # an overlapping style reopens here, and cannot open before a space
                pieces.append(" ")
                tidied[start] = run._replace(text=run.text[1:])
                start += run.text == " "
                continue
            name = max(ends, key=ends.__getitem__)  # the longest goes outermost
            is_both = name == "strong" and ends.get("emphasis") == ends[name]
            if name == "link" and pieces and pieces[-1].endswith("!"):
                pieces[-1] = pieces[-1][:-1] + "\\!"
            span = spans[len(pieces)] = (
                _Span("<em><strong>", "</strong></em>", "***") if is_both else _span_of(name, run.style, around)
            )
            pieces.append(span.opening)
            write(start, ends[name], (*around, name, "emphasis") if is_both else (*around, name))
            span.end = len(pieces)
            pieces.append(span.closing)
            start = ends[name]

    write(0, len(tidied), ())
    pieces.append(" ")  # a sentinel for both ends, since index -1 finds it too
    for at, span in spans.items():
        before, first, last, after = pieces[at - 1], pieces[at + 1], pieces[span.end - 1], pieces[span.end + 1]
        if (
            span.signs
            and _can_delimit(span.signs, before[-1], first[0])
            and _can_delimit(span.signs, after[0], last[-1])
        ):
            pieces[at] = pieces[span.end] = span.signs
    return "".join(pieces[:-1])


def escaped(text: str) -> str:
    return line_of([Run(text)])


def link_target(url: str) -> str:
    return re.sub(_ENTITY, r"\\&", quote(url, "%/:?#[]@!$&*+,;="))


def backticks_around(code: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", code))])


def _tidied(runs: Iterable[Run]) -> list[Run]:
    """The runs with same-style neighbours merged. A space between two runs gets only the styles that both have."""
    tidied: list[Run] = []
    is_spaced = False
    for run in _merged(runs):
        is_spaced |= run.kind in ("text", "code") and run.text[:1].isspace()
        if run.kind == "formula":
            run = run._replace(text=_TEX_COMMENT.sub(lambda found: found[1] or " ", run.text))
        if (text := tidy(run.text)) or run.kind == "image":
            if is_spaced and tidied:
                shared = [
                    a if a == b else none for a, b, none in zip(tidied[-1].style, run.style, Style(), strict=True)
                ]
                tidied.append(Run(" ", Style._make(shared)))
            tidied.append(run._replace(text=text))
            is_spaced = run.kind in ("text", "code") and run.text[-1:].isspace()
    return list(_merged(tidied))


def _merged(runs: Iterable[Run]) -> Iterator[Run]:
    for (style, kind), group in groupby(runs, lambda run: (run.style, run.kind)):
        if kind == "image":
            yield from group
        else:
            yield Run((" " if kind == "formula" else "").join([run.text for run in group]), style, kind)


def _end_of(runs: list[Run], start: int, end: int, name: str) -> int:
    value = getattr(runs[start].style, name)
    return next((at for at in range(start, end) if getattr(runs[at].style, name) != value), end)


def _span_of(name: str, style: Style, around: tuple[str, ...]) -> _Span:
    if name == "link":
        return _Span("[", f"]({link_target(style.link)})")
    tag = _TAGS.get(name, style.script)
    sign = "_" if "strong" in around or "emphasis" in around else "*"  # stars inside stars can pair up wrongly
    return _Span(f"<{tag}>", f"</{tag}>", {"strong": 2 * sign, "emphasis": sign, "struck": "~~"}.get(name, ""))


def _can_delimit(signs: str, outside: str, inside: str) -> bool:
    """Whether CommonMark reads these signs as a delimiter between the two characters.

    It does not between a letter outside and punctuation inside, as in **注意：**请.
    """
    if outside == signs[0]:
        return False
    is_boundary = outside == " " or outside in string.punctuation or unicodedata.category(outside)[0] == "P"
    return is_boundary or (inside.isalnum() and signs[0] != "_")


def _written(run: Run, has_dollars: bool) -> str:
    if run.kind == "formula":
        tex = re.sub(r"\\[^`]|[$`\\]", lambda found: _TEX_SIGNS.get(found[0], found[0]), run.text)
        return "$" + _SYNTAX_IN_TEX.sub(r"\g<0> ", tex).rstrip() + "$"
    # At the start of a paragraph, a link with "]:" in its code would be read as the definition of one.
    if run.kind == "code" and not (run.style.link and "]:" in run.text):
        ticks = backticks_around(run.text, 1)
        return f"{ticks} {run.text} {ticks}" if "`" in run.text else f"`{run.text}`"
    text = _SYNTAX.sub(r"\\\g<0>", run.text)
    if has_dollars:
        text = text.replace("$", "\\$")
    if run.kind == "image":
        return f"![{text}]({link_target(run.source)})"
    return f"<code>{text}</code>" if run.kind == "code" else text
