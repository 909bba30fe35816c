"""WARC files (ISO 28500), through warcio."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from typing import IO, Any

from warcio.archiveiterator import ArchiveIterator
from warcio.bufferedreaders import ChunkedDataReader
from warcio.exceptions import ArchiveLoadFailed
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from siteseek.crawldb.errors import Unreadable
from siteseek.crawldb.media import document_type, guess_content_type
from siteseek.crawldb.times import now, stamp
from siteseek.crawler.fetch.compression import TooLarge, decode_content
from siteseek.crawler.fetch_log import PRIVATE_HEADERS
from siteseek.crawler.urls import absolute, origin_of, without_tracking
from siteseek.transfer.csv_output import Sink
from siteseek.transfer.items import Document, Item, Limits, Rejected, Stored
from siteseek.transfer.payloads import Payloads

# Stored bodies are already decoded, so these headers no longer describe them.
_TRANSPORT_HEADERS = ("content-encoding", "transfer-encoding", "content-length", "content-type")
_PERMANENT_REDIRECTS = (301, 308)


def read_warc(stream: IO[bytes], name: str, limits: Limits, payloads: Payloads) -> Iterator[Item]:
    """Yield the pages, their revisit records and the permanent redirects. Request and metadata records are skipped."""
    number = 0
    try:
        for number, record in enumerate(ArchiveIterator(stream), 1):
            url = absolute("about:blank", record.rec_headers.get_header("WARC-Target-URI") or "")
            if url and record.rec_type in ("response", "resource", "revisit"):
                yield _read_record(record, f"{name}, record {number} ({url})", url, limits, payloads)
    except (ArchiveLoadFailed, AttributeError):  # warcio raises the second for a response with no URL
        yield Rejected(f"{name}, record {number + 1}", "it is damaged, so the rest of the file cannot be read")


def _read_record(record: Any, origin: str, url: str, limits: Limits, payloads: Payloads) -> Item:
    http = record.http_headers
    pairs = http.headers if http else [("content-type", record.content_type or "")]
    headers = [(name.lower(), value) for name, value in pairs if name.lower() not in PRIVATE_HEADERS]
    header = dict(headers).get
    status = int(code) if http and (code := http.get_statuscode()).isdecimal() else None
    document = Document(origin, url, b"", "", headers, _date_of(record), status)
    if status in _PERMANENT_REDIRECTS and (location := absolute(url, header("location", ""))):
        return document._replace(location=location) if without_tracking(location) != without_tracking(url) else None
    if status not in (None, 200, 203) or url == origin_of(url) + "/robots.txt":
        return None
    digest = record.rec_headers.get_header("WARC-Payload-Digest")
    if record.rec_type == "revisit":
        return _revisited(document, digest, record.rec_headers.get_header("WARC-Refers-To-Target-URI"), payloads)
    try:
        content = _content_of(record, header("transfer-encoding", ""), header("content-encoding", ""), limits.max_bytes)
    except Unreadable as error:
        if document_type(header("content-type", "")) not in limits.content_types:
            return None
        return limits.too_large(origin) if isinstance(error, TooLarge) else Rejected(origin, str(error))
    content_type = guess_content_type(url.partition("?")[0], content, header("content-type", ""))
    if len(content) <= limits.max_bytes and _is_cut_off(record):
        return Rejected(origin, "it is cut off")
    if document_type(content_type) not in limits.content_types:
        return None
    if len(content) > limits.max_bytes:
        return limits.too_large(origin)
    payloads.remember([digest, url], content, content_type)
    return document._replace(content=content, content_type=content_type)


def _content_of(record: Any, transfer_encoding: str, content_encoding: str, max_bytes: int) -> bytes:
    if content_encoding.lower() in ("", "gzip", "deflate"):  # warcio also accepts these if the body was stored decoded
        return bytes(record.content_stream().read(max_bytes + 1))
    stream = ChunkedDataReader(record.raw_stream) if transfer_encoding.lower() == "chunked" else record.raw_stream
    return decode_content(stream.read(max_bytes + 1), content_encoding, max_bytes)


def _revisited(document: Document, digest: str | None, original_url: str | None, payloads: Payloads) -> Item:
    """A revisit has no body, and names an earlier record that had the same one, perhaps under another URL."""
    if found := payloads.find(digest) or payloads.find(original_url):
        return document._replace(content=found[0], content_type=found[1])
    if original_url == document.url or not document_type(dict(document.headers).get("content-type", "")):
        return None  # it is unchanged, or no page
    return Rejected(document.origin, "it repeats a record of another WARC; import both at once, the older first")


def _is_cut_off(record: Any) -> bool:
    while record.raw_stream.read(1 << 16):
        pass
    return bool(getattr(record.raw_stream, "limit", 0) or record.rec_headers.get_header("WARC-Truncated"))


def _date_of(record: Any) -> str:
    with suppress(ValueError, OverflowError):
        return stamp(datetime.fromisoformat(record.rec_headers.get_header("WARC-Date") or ""))
    return now()


def write_warc(out: Sink, pages: Iterable[Stored], *, compress: bool) -> int:
    """One response record for each page. Returns how many."""
    writer, count = WARCWriter(out, gzip=compress), 0
    writer.write_record(writer.create_warcinfo_record("", {"software": "siteseek", "format": "WARC File Format 1.0"}))
    for page in pages:
        headers = [(name, value) for name, value in page.headers if name not in _TRANSPORT_HEADERS]
        headers += [("content-type", page.content_type), ("content-length", str(len(page.content)))]
        record = writer.create_warc_record(
            page.url,
            "response",
            payload=io.BytesIO(page.content),
            length=len(page.content),
            http_headers=StatusAndHeaders("200 OK", headers, protocol="HTTP/1.1"),
            warc_headers_dict={"WARC-Date": page.fetched_at},
        )
        writer.write_record(record)
        count += 1
    return count
