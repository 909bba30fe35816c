"""Refreshing an exported folder. A manifest of digests ensures that only our own unedited files are replaced."""

from __future__ import annotations

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from siteseek.crawldb.errors import UsageError
from siteseek.crawldb.wording import counted

log = logging.getLogger("siteseek.transfer")

MANIFEST = ".siteseek-export.json"
_STAGING = ".siteseek-export.partial"

_Files = set[tuple[str, str]]  # a path within the folder, and the digest of its content


@contextmanager
def refreshing(folder: Path, format: str) -> Iterator[Path]:
    """Yield an empty staging folder. If the block succeeds, its files replace those of the last export."""
    old = _read_manifest(folder, format)
    staging = folder / _STAGING
    if staging.exists():  # a killed export left it
        shutil.rmtree(staging)
    staging.mkdir(parents=True)
    try:
        _write_manifest(folder, format, old)
        yield staging
        new = _files_in(staging)
        _write_manifest(folder, format, old | set(new.items()))  # after a kill, a file may be old or new
        ours = {name: digest for name, digest in old if _digest_at(folder, name) == digest}
        for name in ours.keys() - new.keys():
            _remove(folder, name)
        kept = [name for name in new if ours.get(name) != new[name] and not _move(staging, folder, name, name in ours)]
        _write_manifest(folder, format, set(new.items()) - {(name, new[name]) for name in kept})
    finally:
        shutil.rmtree(staging)
    if kept:
        log.warning(
            "Left %s unwritten, such as %s, since something of yours is there; move it away and export again.",
            *(counted(len(kept), "file"), folder / min(kept)),
        )


def _read_manifest(folder: Path, format: str) -> _Files:
    if not folder.exists() or (folder.is_dir() and all(one.name == _STAGING for one in folder.iterdir())):
        return set()
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        written, files = manifest["format"], {(str(name), str(digest)) for name, digest in manifest["files"]}
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        raise UsageError(f"{folder} already exists, and is no export; name a new or empty folder.") from None
    if written != format:
        raise UsageError(f"{folder} holds an export as {written}; name another folder for {format}.")
    return files


def _write_manifest(folder: Path, format: str, files: _Files) -> None:
    partial = folder / _STAGING / MANIFEST
    partial.write_text(json.dumps({"format": format, "files": sorted(files)}), encoding="ascii")
    partial.replace(folder / MANIFEST)


def _files_in(folder: Path) -> dict[str, str]:
    return {path.relative_to(folder).as_posix(): _digest(path) for path in folder.rglob("*") if path.is_file()}


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _is_inside(folder: Path, name: str) -> bool:
    """Whether the name stays in the folder, with no symbolic link or ".." on the way."""
    path = folder.resolve() / name
    return path.is_relative_to(folder.resolve()) and Path(os.path.realpath(path)) == path


def _digest_at(folder: Path, name: str) -> str | None:
    return _digest(folder / name) if (folder / name).is_file() and _is_inside(folder, name) else None


def _remove(folder: Path, name: str) -> None:
    (folder / name).unlink()
    with suppress(OSError):  # stop at the first folder that is not empty
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()


def _move(staging: Path, folder: Path, name: str, is_ours: bool) -> bool:
    target = folder / name
    if not is_ours and (os.path.lexists(target) or not _is_inside(folder, name)):
        return False
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        return False
    (staging / name).replace(target)
    return True
