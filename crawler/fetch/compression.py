"""Decompression with a cap. httpx has none, and lets half a gzip stream pass as whole."""

from __future__ import annotations

import zlib

from siteseek.crawldb.errors import Unreadable

GZIP_MAGIC = b"\x1f\x8b"
MAX_MEMBERS = 1000


class TooLarge(Unreadable):
    def __init__(self, max_bytes: int) -> None:
        super().__init__(f"larger than {max_bytes / (1 << 20):g} MB")


def decode_content(data: bytes, content_encoding: str, max_bytes: int) -> bytes:
    """Names that are no compression, such as "none" or "utf-8", are passed over as browsers do."""
    for name in reversed(content_encoding.lower().replace(" ", "").split(",", 4)):
        if name in ("gzip", "x-gzip", "deflate") and data:
            data = inflate(data, max_bytes)
        elif name in ("br", "zstd", "compress"):
            raise Unreadable(f"compressed with {name}, which was not asked for")
    return data


def inflate(data: bytes, max_bytes: int) -> bytes:
    """gzip, zlib or raw deflate. Text that follows a whole stream is ignored."""
    has_wrapper = data.startswith(GZIP_MAGIC) or (data[0] & 15 == 8 and int.from_bytes(data[:2]) % 31 == 0)
    content = bytearray()
    for _ in range(MAX_MEMBERS):
        stream = zlib.decompressobj(32 + zlib.MAX_WBITS if has_wrapper else -zlib.MAX_WBITS)
        try:
            content += stream.decompress(data, max_bytes + 1 - len(content))
        except zlib.error:
            raise Unreadable("its compression is corrupt") from None
        if len(content) > max_bytes:
            raise TooLarge(max_bytes)
        if not stream.eof:
            raise Unreadable("its compressed body is cut short")
        data = stream.unused_data
        if not data.startswith(GZIP_MAGIC):
            return bytes(content)
    raise Unreadable(f"its gzip stream has over {MAX_MEMBERS} parts")
