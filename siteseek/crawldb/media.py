"""Which kind of document a body is."""

from __future__ import annotations

import re
import zlib
from contextlib import suppress
from io import BytesIO

from siteseek.crawldb.surrogates import well_formed

OPENAPI = "application/vnd.oai.openapi"
_OFFICE = "application/vnd.openxmlformats-officedocument."
_OPEN_DOCUMENT = "application/vnd.oasis.opendocument."

# Media type: our name for the kind of document, and the file extensions that stand for it.
_DOCUMENTS = {
    "text/html": ("html", ".html .htm .shtml"),
    "application/xhtml+xml": ("html", ".xhtml"),
    "application/pdf": ("pdf", ".pdf"),
    _OFFICE + "wordprocessingml.document": ("docx", ".docx"),
    _OFFICE + "spreadsheetml.sheet": ("xlsx", ".xlsx"),
    _OFFICE + "presentationml.presentation": ("pptx", ".pptx"),
    "application/msword": ("doc", ".doc .wps"),  # WPS Office saves Word's format under its own name
    "application/vnd.ms-excel": ("xls", ".xls .et"),
    "application/vnd.ms-powerpoint": ("ppt", ".ppt .dps"),
    _OPEN_DOCUMENT + "text": ("odt", ".odt"),
    _OPEN_DOCUMENT + "spreadsheet": ("ods", ".ods"),
    _OPEN_DOCUMENT + "presentation": ("odp", ".odp"),
    "application/epub+zip": ("epub", ".epub"),
    "application/rtf": ("rtf", ".rtf"),
    "text/rtf": ("rtf", ""),
    "text/csv": ("csv", ".csv"),
    "text/tab-separated-values": ("csv", ".tsv"),
    **dict.fromkeys(["application/csv", "text/x-csv", "text/comma-separated-values"], ("csv", "")),
    "application/x-ipynb+json": ("ipynb", ".ipynb"),
    "application/ofd": ("ofd", ".ofd"),
    "application/zip": ("zip", ".zip"),
    "text/plain": ("text", ".txt"),
    "text/markdown": ("markdown", ".md .markdown"),
    "text/x-markdown": ("markdown", ""),
    OPENAPI: ("openapi", ""),  # recognised only by content
}
_BY_EXTENSION = {extension: media for media, (_, names) in _DOCUMENTS.items() for extension in names.split()}
_BY_KIND = {kind: media for media, (kind, _) in reversed(_DOCUMENTS.items())}
TEXT_KINDS = ("html", "text", "markdown", "csv")
# A pattern for the extensions of attachments: the files that we read, other than web pages and plain text.
ATTACHMENT_EXTENSION = "(?:{})".format(
    "|".join(
        re.escape(extension)
        for extension, media in _BY_EXTENSION.items()
        if _DOCUMENTS[media][0] not in ("html", "text", "markdown")
    )
)
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"  # the container of Office files before 2007, and of encrypted ones since
# The entry or stream that identifies each kind of container.
_ZIP_PARTS = {"docx": "word/", "xlsx": "xl/", "pptx": "ppt/", "ofd": "OFD.xml"}
_OLE_STREAMS = {"ppt": "PowerPoint Document", "doc": "WordDocument", "xls": "Workbook"}
_VAGUE = re.compile(r"|[^/]*|.*/(?:octet-stream|unknown|(?:x-|force-)?download|(?:x-)?zip(?:-compressed)?|\*)")
# The tags by which the WHATWG MIME Sniffing standard knows HTML, and what may stand before them.
_HTML_START = re.compile(
    rb"""(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?
    <(?:!doctype\ html|html|head|script|iframe|h1|div|font|table|a|style|title|b|body|br|p)[\s>]""",
    re.I | re.X,
)


def media_type(content_type: str) -> str:
    return content_type.partition(";")[0].partition(",")[0].strip().lower()


def document_type(content_type: str) -> str | None:
    """Our name for the media type, such as html or pdf; None for a type that we do not read."""
    return _DOCUMENTS.get(media_type(content_type), (None,))[0]


def extensions_of(content_type: str) -> tuple[str, ...]:
    """The file extensions that a document of this type may have, the usual one first."""
    kind = document_type(content_type)
    return tuple(one for its_kind, names in _DOCUMENTS.values() if its_kind == kind for one in names.split())


def is_vague(content_type: str) -> bool:
    """Whether the type says no more than "some bytes"."""
    return bool(_VAGUE.fullmatch(media_type(content_type)))


def guess_content_type(name: str, content: bytes, declared: str = "") -> str:
    """The body's content type.

    A binary format's signature wins. Otherwise the declared type holds, unless it is vague and the file name or the
    content says more.
    """
    by_name = _BY_EXTENSION.get("." + name.rpartition(".")[2].lower())
    claimed = document_type(declared) or document_type(by_name or "")
    if kind := _binary_kind(content, claimed):
        return declared if document_type(declared) == kind else _BY_KIND[kind]
    if claimed in (None, "text", "ipynb") and _is_notebook(content):
        return _BY_KIND["ipynb"]
    if claimed in (None, "text") and by_name != "text/markdown" and _is_openapi(content):
        return OPENAPI
    if claimed in ("doc", "xls") and _is_html(content):  # many a site's "export to Word" is a web page
        guess: str | None = "text/html"
    elif claimed == "xls" and _is_plain_text(content):  # or a CSV file, for which Windows also gives Excel's type
        guess = "text/csv"
    elif is_vague(declared):
        guess = by_name or ("text/html" if _is_html(content) else None)
    elif media_type(declared) in ("application/xml", "text/xml"):
        guess = "application/xhtml+xml" if _is_html(content) else None
    else:
        guess = by_name if claimed == "text" and document_type(by_name or "") in ("markdown", "csv") else None
    return guess + "".join(declared.partition(";")[1:]) if guess else declared


def _binary_kind(content: bytes, claimed: str | None) -> str | None:
    if content.startswith(b"%PDF-"):
        return "pdf"
    if content.startswith(b"{\\rtf"):
        return "rtf"
    if content.startswith(OLE_SIGNATURE) and "EncryptedPackage".encode("utf-16-le") in content:
        return claimed if claimed in ("xlsx", "pptx") else "docx"  # only the password would tell which
    if content.startswith(OLE_SIGNATURE):  # one may be embedded in another, so the claim breaks a tie
        kinds = [kind for kind, stream in _OLE_STREAMS.items() if stream.encode("utf-16-le") in content]
        return claimed if claimed in kinds else next(iter(kinds), None)
    if content.startswith(b"PK\x03\x04"):
        from zipfile import BadZipFile, ZipFile

        with suppress(BadZipFile, ValueError, RuntimeError, EOFError, zlib.error):
            names = (archive := ZipFile(BytesIO(content))).namelist()
            if "mimetype" in names:  # OpenDocument and EPUB
                stated = archive.open("mimetype").read(100).decode().removesuffix("-template")
                if (kind := document_type(stated)) in ("odt", "ods", "odp", "epub"):
                    return kind
            if "[Content_Types].xml" in names or "OFD.xml" in names:
                return next((kind for kind, part in _ZIP_PARTS.items() if any(n.startswith(part) for n in names)), None)
            return "zip" if any(map(is_zipped_document, names)) else None
    return None


def holds_documents(archive: bytes) -> bool:
    return _binary_kind(archive, None) == "zip"


def is_zipped_document(name: str) -> bool:
    """Whether an archive member is a document worth reading.

    HTML, plain text and CSV are not: in an archive they are mostly a program's source, its data or a copy of the site.
    """
    kind = document_type(_BY_EXTENSION.get("." + name.rpartition(".")[2].lower(), ""))
    return kind not in (None, "zip", *TEXT_KINDS) and not name.rpartition("/")[2].startswith(("._", "~$"))


def file_name_in(content_disposition: str) -> str:
    """The file name in the header, or an empty string.

    The header arrives decoded as Latin-1, but servers put UTF-8 or GBK in it, raw or percent-encoded.
    """
    from email.message import Message
    from urllib.parse import unquote_to_bytes

    header = Message()
    header["Content-Disposition"] = content_disposition
    try:
        name = well_formed(header.get_filename(""))  # `filename*` may name any of Python's codecs, such as UTF-7
    except (TypeError, ValueError):  # its numbered parts do not fit together, or the codec is not for text
        return ""
    with suppress(UnicodeEncodeError):
        if "*=" not in content_disposition:
            name = decode_name(unquote_to_bytes(name.encode("latin-1")))
    return name


def decode_name(raw: bytes) -> str:
    """A file's name from a header or a ZIP file, neither of which says its encoding."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("gb18030", "replace")


def _is_openapi(content: bytes) -> bool:
    if b"openapi" not in content and b"swagger" not in content:
        return False
    if content.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{"):
        return bool(re.search(rb'"(?:openapi|swagger)"\s*:\s*"[23]\.', content)) and b'"info"' in content
    version = re.search(rb"""(?m)^(?:\xef\xbb\xbf)?(?:openapi|swagger): *["']?[23]\.""", content)
    return bool(version and re.search(rb"(?m)^info:", content))


def _is_notebook(content: bytes) -> bool:
    is_object = content[:100].removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{")
    return is_object and bool(re.search(rb'"nbformat"\s*:\s*\d', content)) and b'"cell_type"' in content


def _is_plain_text(content: bytes) -> bool:
    return bool(re.match(rb"\xff\xfe|(?:\xef\xbb\xbf)?+\s*+[^<\0][^\0]*\Z", content[:4096]))


def _is_html(content: bytes) -> bool:
    return bool(_HTML_START.match(re.sub(rb"(?s)<!--.*?-->", b"", content[:4096])))
