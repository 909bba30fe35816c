"""Which kind of document a body is."""

from __future__ import annotations

import re

_OFFICE = "application/vnd.openxmlformats-officedocument."

# Media type: our name for the kind of document, and the file extensions that stand for it.
_DOCUMENTS = {
    "text/html": ("html", ".html .htm .shtml"),
    "application/xhtml+xml": ("html", ".xhtml"),
    "application/pdf": ("pdf", ".pdf"),
    _OFFICE + "wordprocessingml.document": ("docx", ".docx"),
    _OFFICE + "spreadsheetml.sheet": ("xlsx", ".xlsx"),
    _OFFICE + "presentationml.presentation": ("pptx", ".pptx"),
    "text/plain": ("text", ".txt"),
    "text/markdown": ("markdown", ".md .markdown"),
    "text/x-markdown": ("markdown", ""),
}
_BY_EXTENSION = {extension: media for media, (_, names) in _DOCUMENTS.items() for extension in names.split()}
_VAGUE = re.compile(r"|[^/]*|.*/(?:octet-stream|unknown|(?:x-|force-)?download|zip|\*)")
# The tags by which the WHATWG MIME Sniffing standard knows HTML, and what may stand before them.
_HTML_START = re.compile(
    rb"""(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?
    <(?:!doctype\ html|html|head|script|iframe|h1|div|font|table|a|style|title|b|body|br|p)[\s>]""",
    re.I | re.X,
)


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].partition(",")[0].strip().lower()


def document_type(content_type: str) -> str | None:
    """html, pdf, docx, xlsx, pptx, text or markdown; None for anything else."""
    return _DOCUMENTS.get(media_type(content_type), (None,))[0]


def extensions_of(content_type: str) -> tuple[str, ...]:
    """Those that a document of this type may have, the usual one first."""
    kind = document_type(content_type)
    return tuple(one for its_kind, names in _DOCUMENTS.values() if its_kind == kind for one in names.split())


def is_vague(content_type: str) -> bool:
    """Whether the type says no more than "some bytes"."""
    return bool(_VAGUE.fullmatch(media_type(content_type)))


def guess_content_type(name: str, content: bytes, declared: str = "") -> str:
    """The declared type, unless it is vague and the content or the file's name says more."""
    by_name = _BY_EXTENSION.get("." + name.rpartition(".")[2].lower())
    if is_vague(declared):
        by_content = "application/pdf" if content.startswith(b"%PDF-") else None
        guess = by_content or by_name or ("text/html" if _is_html(content) else None)
    elif media_type(declared) in ("application/xml", "text/xml"):
        guess = "application/xhtml+xml" if _is_html(content) else None
    else:
        guess = by_name if (media_type(declared), by_name) == ("text/plain", "text/markdown") else None
    return guess + "".join(declared.partition(";")[1:]) if guess else declared


def _is_html(content: bytes) -> bool:
    return bool(_HTML_START.match(re.sub(rb"(?s)<!--.*?-->", b"", content[:4096])))
