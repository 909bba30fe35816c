"""Writing a file for each URL. Whatever a URL holds, its file lands inside the folder and replaces no other."""

from __future__ import annotations

import errno
import hashlib
import os
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote, unquote

MAX_NAME_BYTES = 240

_UNSAFE = re.compile(r"^\.|[/\\\x00-\x1f\x7f]")
_NAME_ERRORS = (errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG, errno.EINVAL)


def write_tree(folder: Path, files: Iterable[tuple[str, tuple[str, ...], bytes]]) -> int:
    """Each file is a URL, the extensions that its name may end in, and its content. Returns how many.

    The folder must be new or empty, so that there is no symbolic link to follow out of it.
    """
    count = 0
    for url, extensions, content in files:
        names = [os.fsdecode(name.encode()) for name in _names(url, extensions)]  # UTF-8 in any locale
        try:
            _create(folder.joinpath(*names), content)
        except OSError as error:  # such as /a beside /a.html, or /A beside /a on a Mac
            if error.errno not in _NAME_ERRORS:
                raise
            _create(folder / names[0] / f"{_digest(url)}{extensions[0]}", content)
        count += 1
    return count


def _create(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(content)


def _names(url: str, extensions: tuple[str, ...]) -> list[str]:
    """As wget would name them: the host, the folders, and the file with its query."""
    address, mark, query = url.partition("://")[2].partition("?")
    *folders, name = map(_readable, re.split("/+", address))
    name = (name or "index") + mark + query
    return [_safe(one) for one in (*folders, name + ("" if name.lower().endswith(extensions) else extensions[0]))]


def _readable(segment: str) -> str:
    """Percent-decode a path segment, unless the result would be ambiguous or is not UTF-8."""
    plain = unquote(segment)
    return segment if re.search("[%?\ufffd]", plain) else plain


def _safe(name: str) -> str:
    name = _UNSAFE.sub(lambda found: quote(found[0], "").replace(".", "%2E"), name) or "%"
    if len(name.encode()) <= MAX_NAME_BYTES:
        return name
    return f"{name[:40]}~{_digest(name)}{Path(name).suffix[:10]}"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
