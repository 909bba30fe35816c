"""Response bodies, stored once per hash and compressed."""

from __future__ import annotations

import hashlib
import sqlite3
import threading
from collections.abc import Sequence
from typing import NamedTuple

import zstandard

from siteseek.crawldb.bulk import from_json, insert_rows, to_json


class PackedBody(NamedTuple):
    hash: str
    content_type: str
    size: int
    content: bytes


def hash_of(content: bytes, content_type: str) -> str:
    # The type is part of the hash: under another charset the same bytes are another text.
    return hashlib.sha256(content_type.encode() + b"\n" + content).hexdigest()[:32]


def pack(content: bytes, content_type: str) -> PackedBody:
    return PackedBody(hash_of(content, content_type), content_type, len(content), compress(content))


class _Codecs(threading.local):
    """Per-thread zstd contexts. Creating one costs as much as using it on a small page, and none is thread-safe."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(1)  # on HTML, level 3 saves under 5%
        self.decompressor = zstandard.ZstdDecompressor()


_codecs = _Codecs()


def compress(content: bytes) -> bytes:
    return _codecs.compressor.compress(content)


def unpack(stored: bytes) -> bytes:
    return _codecs.decompressor.decompress(stored)


def store_bodies(connection: sqlite3.Connection, bodies: Sequence[PackedBody]) -> dict[str, int]:
    """Store the bodies, and return their row ids by hash. A body that is already stored keeps its row."""
    insert_rows(
        connection,
        """INSERT INTO bodies (hash, content_type, size, content) VALUES {}
           ON CONFLICT DO UPDATE SET content = excluded.content WHERE content IS NULL""",
        bodies,
    )
    (ids,) = connection.execute(
        "SELECT json_group_object(hash, bodies.id) FROM json_each(?) CROSS JOIN bodies ON hash = value",
        (to_json([body.hash for body in bodies]),),
    ).fetchone()
    return dict(from_json(ids))
