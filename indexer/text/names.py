"""What a title or heading names, as terms that a query matches only whole.

    3.2. Shared Memory                           #sharememori
    os.path.join(path, *paths)                   #join  #pathjoin  #ospathjoin
    RewriteRule Directive                        #rewriteruledirect  #rewriterul
    Option variable: fpprec                      #fpprec
    -f, --force                                  #-f  #--force

A word in a heading counts for little on a page with hundreds of them. A name counts the same on any page.
"""

from __future__ import annotations

import re

from siteseek.indexer.text.analysis import MAX_WORD_CHARACTERS, NAME, Analyser, split_runs

MAX_NAME_WORDS = 8
TERM_LEVEL = 6  # the level that `pages.sections` gives to a defined term

_NUMBERING = re.compile(r"(?:Chapter |Appendix |第 ?)?(?:\d+|[A-Z](?=\.))(?:\.\d+)*(?:\.| ?章)? ")
_END_OF_NAME = re.compile(r" ?[(（\[=→]| <|<(?=\w)|(?<!:): |：| [-–—|] ")
_PATH = re.compile(r"[A-Za-z_$][\w$]*(?:(?:\.|::)[A-Za-z_$~][\w$]*)*")
# A reference says what kind of thing it defines, before the name or after it.
_KIND = "(?:class|struct|enum|interface|trait|template|function|method|macro|module|directive|command|reference)"
_WITH_KIND = re.compile(rf"(?:{_KIND} )+(\S+)|(?:the )?(\S+)(?: {_KIND})+", re.I)
_CATEGORY = re.compile(rf"(?:[\w-]+ ){{,2}}(?:{_KIND}|variable|option|operator|constant|form|type): (?=\S)", re.I)
_OPTION = re.compile(r"(?<![\w-])--?[A-Za-z][\w-]*")


def name_term(text: str, analyser: Analyser) -> str | None:
    words = text.split() if text.isascii() and text.replace(" ", "").isalnum() else split_runs(text)
    if not 0 < len(words) <= MAX_NAME_WORDS:
        return None
    dashes = text[: len(text) - len(text.lstrip("-"))][:2]
    return NAME + dashes + "".join(map(analyser.whole, words))[:MAX_WORD_CHARACTERS]


def names_in(heading: str, level: int = 1, anchor: str = "") -> list[str]:
    if heading.startswith("-"):
        return _OPTION.findall(heading)
    if label := _NUMBERING.match(heading) or (level == TERM_LEVEL and anchor and _CATEGORY.match(heading)):
        heading = heading[label.end() :]
    start = _END_OF_NAME.split(heading, 1)[0]
    names = [heading, start] if start != heading and level != TERM_LEVEL else [start]
    if level != TERM_LEVEL and " " in start and (defined := _WITH_KIND.fullmatch(start)):
        names.append(defined[1] or defined[2])
    # A signature may start with a type or a keyword. It often abbreviates a name that its anchor gives in full.
    paths = _PATH.findall(start)[-1:] if heading.startswith(("(", " ("), len(start)) and level == TERM_LEVEL else []
    if (full := _PATH.match(anchor)) and ("." in full[0] or level == TERM_LEVEL):
        paths += [full[0]] if full[0].rpartition(".")[2] in re.findall(r"[\w$]+", heading) else []
    for parts in (re.split(r"\.|::", path) for path in paths):
        names += [".".join(parts[-count:]) for count in (1, 2, 3, len(parts))]
    return list(dict.fromkeys(names))


def names_in_title(title: str) -> list[str]:
    """The names in a title, which may begin with the site's name or qualify a name with its namespace."""
    members = [path.rpartition("::")[2] for path in _PATH.findall(title.partition("<")[0]) if "::" in path]
    return [*names_in(title), *members]
