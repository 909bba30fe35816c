"""Response bodies, stored once per hash and compressed."""

from __future__ import annotations

import hashlib
import sqlite3
from typing import NamedTuple

import zstandard


class PackedBody(NamedTuple):
    hash: str
    content_type: str
    size: int
    content: bytes


def hash_of(content: bytes, content_type: str) -> str:
    # The type is part of the hash: under another charset the same bytes are another text.
    return hashlib.sha256(content_type.encode() + b"\n" + content).hexdigest()[:32]


def pack(content: bytes, content_type: str) -> PackedBody:
    return PackedBody(hash_of(content, content_type), content_type, len(content), zstandard.compress(content))


def unpack(stored: bytes) -> bytes:
    return zstandard.decompress(stored)


def store_body(connection: sqlite3.Connection, body: PackedBody) -> int:
    """The id of the body's row, which may be an old one."""
    stored = (
        connection.execute(
            """INSERT INTO bodies (hash, content_type, size, content) VALUES (?, ?, ?, ?)
           ON CONFLICT DO UPDATE SET content = excluded.content WHERE content IS NULL RETURNING id""",
            body,
        ).fetchall()
        or connection.execute("SELECT id FROM bodies WHERE hash = ?", (body.hash,)).fetchall()
    )
    return int(stored[0][0])
