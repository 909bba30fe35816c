"""Recognising links that change state, such as "Log out" and "Delete", by label or attributes. A GET can write."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from selectolax.lexbor import LexborNode

from siteseek.crawler.urls import absolute

Attributes = dict[str, str | None]

PROBED = "data-siteseek-probed"  # marks a link to the address that a probed button would have loaded

_METHODS = {"data-method", "data-turbo-method"}
_CONFIRMATIONS = {"data-confirm", "data-turbo-confirm", "hx-confirm"}
_WRITES = {f"{prefix}hx-{method}" for prefix in ("", "data-") for method in ("delete", "post", "put", "patch")}
_ACTION_ATTRIBUTES = frozenset({*_METHODS, *_CONFIRMATIONS, *_WRITES, PROBED, "onclick"})

_LOGOUT = (
    r"(?:log|sign)[ _-]?(?:me )?(?:out|off)(?: ?[(（].*)?"
    r"|(?:安全)?退出(?:登[录錄入陆]|系统|账号)?|[注註][销銷](?:登录)?|登出"
)
_DELETE = r"(?:delete|remove|destroy|trash)(?: (?:this|my)(?: \w+)?| all| permanently)?|unsubscribe|[删刪]除|移除|退订"
_LABEL = re.compile(rf"\W*(?:(?P<logout>{_LOGOUT})|{_DELETE})[\s\]»›→.!…]*|\W*[🗑×✕✖❌]\W*", re.I)
# These labels count only on a button. As links, "Archive" and "Exit" lead to pages.
_COMMAND = re.compile(
    r"""\W*(?:(?:delete|remove|archive|exit|quit|leave|cancel|approve|reject|reset|clear|revoke|disable|confirm|publish)\b
        |删除|归档|取消|批准|驳回|重置|清空|撤销|禁用|确认)""",
    re.I | re.X,
)
_ICON = re.compile(r"(?<![a-z])(?:trash|delete|(?:log|sign)-?out)(?![a-z])")

# URLs of pages that describe an action rather than perform it.
_MANUAL = re.compile(
    r"(?:^|/)(?:docs?|documentation|manual|reference|guides?|help|tutorials?|wiki)/|\.(?:html?|md|pdf)$", re.I
)
_TOPIC_QUERY = re.compile(
    r"(?:title|id|tag|q|s|topic)=[\w:-]*(?:delete|remove|log_?out)|(?:hl|lang|view|v)=[\w.-]+", re.I
)
_ACTION_IN_PATH = re.compile(r"(?:delet|remov|destroy|trash|unsubscribe|log_?out|sign_?out)[^/]*/?$", re.I)
_FUNCTION = re.compile(r"[a-z]\w+(?:\(\))?|\w+\(\)")
_RECORD = re.compile(r"(?:^|/)(?:\d+|[0-9a-f-]{24,})(?:/|$)")


def label_of(node: LexborNode, attributes: Attributes, text: str) -> str:
    """The element's text or, if that has no letter or digit, the name of its icon."""
    if any(map(str.isalnum, text)):
        return text
    for part in (attributes, *(one.attributes for one in node.css("img, i, svg, span")[:3])):
        if name := part.get("aria-label") or part.get("title") or part.get("alt") or part.get("value"):
            return " ".join(name.split())
        if icon := _ICON.search(part.get("class") or ""):
            return icon[0].capitalize()
    return text


def is_action(href: str, label: str, attributes: Attributes, page_url: str, *, has_login: bool) -> bool:
    said = _LABEL.fullmatch(label) if len(label) < 60 else None
    if not said and _ACTION_ATTRIBUTES.isdisjoint(attributes):  # nearly every link
        return False
    if PROBED in attributes or not _CONFIRMATIONS.isdisjoint(attributes):
        return True
    methods = {(attributes.get(name) or "get").lower() for name in _METHODS}
    writes = methods != {"get"} or not _WRITES.isdisjoint(attributes) or "confirm(" in (attributes.get("onclick") or "")
    if not (said or writes) or not (url := absolute(page_url, href)):
        return False
    _, _, path, query, _ = urlsplit(url)
    path += href.partition("#")[2] if "#/" in href or "#!/" in href else ""
    if query and not _TOPIC_QUERY.fullmatch(query):
        return True
    if (said and said["logout"] and has_login) or (writes and _RECORD.search(path)):
        return True
    if query or _MANUAL.search(path):
        return False
    if writes or has_login or _RECORD.search(path):
        return True
    # A reference lists functions such as `logout` beside `login`, and has a page "Delete" under that name.
    return not _ACTION_IN_PATH.search(path) or bool(said and said["logout"] and not _FUNCTION.fullmatch(label))


def is_command(label: str) -> bool:
    """Whether the label of a scripted button names a command, such as "Archive" or "Approve"."""
    return len(label) < 30 and bool(_COMMAND.match(label))
