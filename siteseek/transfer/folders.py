"""Files on disk as documents: a folder under a base URL, or a mirror whose paths are URLs."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from email.utils import formatdate
from pathlib import Path
from urllib.parse import quote

from siteseek.crawldb.errors import UsageError
from siteseek.crawldb.media import OLE_SIGNATURE, document_type, guess_content_type
from siteseek.crawldb.times import now
from siteseek.crawler.urls import absolute, typed_url
from siteseek.transfer.items import Document, Item, Limits, Rejected, name_of

SNIFFED_BYTES = 1024

# wget on Windows writes host+port.
_HOST = re.compile(r"(?:(?:[\w-]+\.)+[a-z][a-z\d-]*[a-z]|localhost|\d+(?:\.\d+){3})(?:[:+]\d+)?", re.I)
_KEPT_IN_PATH = "/!$&'()*+,;=:@[]|"


def read_folder(path: Path, base_url: str, limits: Limits) -> Iterator[Item]:
    """Each URL is the base plus the file's whole relative path. `path` may be a single file."""
    root, base_url = path if path.is_dir() else path.parent, base_url.removesuffix("/") + "/"
    return _read_tree(path, limits, lambda file: base_url + _quoted(file.relative_to(root), _KEPT_IN_PATH))


def read_mirror(path: Path, scheme: str, limits: Limits) -> Iterator[Item]:
    """`path` is a folder named for a host, or holds such folders. A file's name may end in a query."""
    entries = _visible(path)
    hosts = [one for one in entries if one.is_dir() and _HOST.fullmatch(one.name)]
    if _HOST.fullmatch(path.resolve().name) and hosts != entries:
        entries = hosts = [path]
    if not hosts:
        raise UsageError(
            f"{name_of(path)} is not a mirror, whose folders are named for hosts; "
            "say where its files are served with --base-url https://example.com/docs/."
        )

    def read_host(folder: Path) -> Iterator[Item]:
        origin = typed_url((f"{scheme}://" if scheme else "") + folder.resolve().name.replace("+", ":"))
        return _read_tree(folder, limits, lambda file: origin + _quoted(file.relative_to(folder), _KEPT_IN_PATH + "?%"))

    def read_all() -> Iterator[Item]:
        for entry in entries:
            yield from read_host(entry) if entry in hosts else _read_tree(entry, limits, lambda file: "")

    return read_all()


def _quoted(relative: Path, kept: str) -> str:
    return quote(os.fsencode(relative.as_posix()), kept)


def _visible(folder: Path) -> list[Path]:
    return [folder / name for name in sorted(entry.name for entry in folder.iterdir()) if name[0] != "."]


def _read_tree(top: Path, limits: Limits, url_of: Callable[[Path], str]) -> Iterator[Item]:
    waiting = [top]
    while waiting:
        path = waiting.pop()
        try:
            if not path.is_dir():
                yield _read_file(path, limits, url_of)
            elif path == top or not path.is_symlink():  # links to folders can run in circles
                waiting += reversed(_visible(path))
        except OSError as error:
            yield Rejected(name_of(path), f"it cannot be read ({error.strerror})")


def _read_file(path: Path, limits: Limits, url_of: Callable[[Path], str]) -> Item:
    if not path.is_file() or path.name == "robots.txt":
        return None
    with path.open("rb") as file:
        start, facts = file.read(SNIFFED_BYTES), os.fstat(file.fileno())
        if start.startswith((b"PK", OLE_SIGNATURE)) and facts.st_size <= limits.max_bytes:  # its contents tell its type
            start += file.read()
        content_type = guess_content_type(path.name.partition("?")[0], start) or guess_content_type(path.name, start)
        if document_type(content_type) not in limits.content_types:
            return None
        if facts.st_size > limits.max_bytes:
            return limits.too_large(name_of(path))
        if not (url := absolute("about:blank", url_of(path))):
            return Rejected(name_of(path), "it is not in a folder named for a host; import it with --base-url")
        headers = [("last-modified", formatdate(facts.st_mtime, usegmt=True))]
        is_index = path.stem.lower() == "index" and document_type(content_type) == "html" and "?" not in url
        return Document(name_of(path), url, start + file.read(), content_type, headers, now(), None, is_index)
