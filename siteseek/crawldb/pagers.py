"""Recognising the pagination links of a list or an article, for both the crawler and the parser."""

from __future__ import annotations

import re

_NEXT = r"下一?[页頁]|后一?页|next(?: page)?|older(?: \w+)?|(?:load|show) more|加载更多|[›»>→⟩❯▶]"
_LAST = r"(?:[尾末]|最[后後末])一?[页頁]|last(?: page)?|>>|»»|[⟫⇉]"
_BACK = r"上一?[页頁]|前一?页|[首][页頁]|prev(?:ious)?(?: page)?|newer(?: \w+)?|first(?: page)?|[‹«<←⟨❮◀⟪⇇]+"
_YEAR = r"(?:19|20)\d\d\W*$"  # alone, it names an archive
_NUMBER = rf"(?:page |第 ?|(?!{_YEAR}))(\d{{1,5}})(?: ?[页頁])?"
_PAGER_CHARACTERS = 30

_LAST_NUMBER = re.compile(r"([^/]*//[^/]*/(?:.*\D)?)(\d{1,5})(\D*)")
_IS_NEXT = re.compile(rf"\W*?(?:{_NEXT})\W*", re.IGNORECASE).fullmatch
_IS_LAST = re.compile(rf"\W*?(?:{_LAST})\W*", re.IGNORECASE).fullmatch
_IS_BACK = re.compile(rf"\W*?(?:{_BACK})\W*", re.IGNORECASE).fullmatch
_IS_NUMBER = re.compile(rf"\W*{_NUMBER}\W*", re.IGNORECASE).fullmatch


def is_next_text(text: str) -> bool:
    return bool(_IS_NEXT(text)) and not _IS_LAST(text)


def is_next_address(source: str, url: str, text: str) -> bool:
    """Whether a link with a short text leads to the source's URL with its last number raised by one.

    This finds the next page where the pager uses icons or another language.
    """
    if len(text) >= _PAGER_CHARACTERS or not (found := _LAST_NUMBER.fullmatch(url)):
        return False
    before, number, after = found.groups()
    return source == f"{before}{int(number) - 1}{after}" or (
        number == "2" and url.startswith(source.rpartition("/")[0])
    )


def number_in(text: str) -> int:
    """The page number that a link's text gives, or 0 if it gives none."""
    return int(found[1]) if (found := _IS_NUMBER(text)) else 0


def is_onward_text(text: str) -> bool:
    """Whether a link with this text leads to a page after the first."""
    return number_in(text) > 1 or bool(_IS_NEXT(text) or _IS_LAST(text))


def is_pager_text(text: str) -> bool:
    return len(text := text.strip()) < _PAGER_CHARACTERS and bool(
        number_in(text) or is_onward_text(text) or _IS_BACK(text)
    )
