"""Decompression with a cap. httpx has none, and lets half a gzip stream pass as whole."""

from __future__ import annotations

import zlib

import brotli
import zstandard

from siteseek.crawldb.errors import Unreadable

GZIP_MAGIC = b"\x1f\x8b"
MAX_MEMBERS = 1000
ZSTD_STEP = 256  # bytes of input, which unpack to at most 8 MiB


class TooLarge(Unreadable):
    def __init__(self, max_bytes: int) -> None:
        super().__init__(f"larger than {max_bytes / (1 << 20):g} MB")


def decode_content(data: bytes, content_encoding: str, max_bytes: int) -> bytes:
    """Names that are no compression, such as "none" or "utf-8", are passed over as browsers do."""
    for name in reversed(content_encoding.lower().replace(" ", "").split(",", 4)):
        if name in _DECODERS and data:
            data = _DECODERS[name](data, max_bytes)
        elif name == "compress":
            raise Unreadable("it is packed with Unix compress, which no browser reads")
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
        _check(len(content), max_bytes, stream.eof)
        data = stream.unused_data
        if not data.startswith(GZIP_MAGIC):
            return bytes(content)
    raise Unreadable(f"its gzip stream has over {MAX_MEMBERS} parts")


def _unbrotli(data: bytes, max_bytes: int) -> bytes:
    stream = brotli.Decompressor()
    try:
        content: bytes = stream.process(data, output_buffer_limit=max_bytes + 1)
    except brotli.error:
        raise Unreadable("its compression is corrupt") from None
    _check(len(content), max_bytes, stream.is_finished())
    return content


def _unzstd(data: bytes, max_bytes: int) -> bytes:
    """Fed in small steps, since the library's one call that has a cap lets half a frame pass as whole."""
    stream, content, at = zstandard.ZstdDecompressor().decompressobj(), bytearray(), 0
    while at < len(data) and len(content) <= max_bytes:
        if stream.eof:
            stream = zstandard.ZstdDecompressor().decompressobj()
        try:
            content += stream.decompress(step := data[at : at + ZSTD_STEP])
        except zstandard.ZstdError:
            raise Unreadable("its compression is corrupt") from None
        at += len(step) - len(stream.unused_data)
    _check(len(content), max_bytes, stream.eof)
    return bytes(content)


def _check(size: int, max_bytes: int, is_whole: bool) -> None:
    if size > max_bytes:
        raise TooLarge(max_bytes)
    if not is_whole:
        raise Unreadable("its compressed body is cut short")


_DECODERS = {"gzip": inflate, "x-gzip": inflate, "deflate": inflate, "br": _unbrotli, "zstd": _unzstd}
