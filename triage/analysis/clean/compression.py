"""Decompresses gzip, zstd, bzip2 and xz in bounded memory, and keeps what comes before any damage."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from functools import partial
from typing import Any

import zstandard

from triage.analysis.clean.chunks import CHUNK_BYTES, Chunks, Notify, Reader

_MAX_WINDOW_BYTES = 128 * 1024**2  # What `zstd --long` and `xz -9` need.
_MAX_IDLE_BYTES = 2 * 1024**2  # More than a block of bzip2.
_MAGIC = {
    "gzip": re.compile(rb"\x1f\x8b"),
    "zstd": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),
    "bzip2": re.compile(rb"BZh[1-9](?:1AY&SY|\x17rE8P)"),
    "xz": re.compile(rb"\xfd7zXZ\0"),
}


def compression_of(head: bytes) -> str | None:
    return next((name for name, magic in _MAGIC.items() if magic.match(head)), None)


def decompress(kind: str, chunks: Chunks, on_damage: Notify) -> Chunks:
    source = _Source(chunks)
    try:
        if kind in ("gzip", "bzip2"):
            file = (gzip.open if kind == "gzip" else bz2.open)(io.BufferedReader(source))
            for chunk in iter(partial(file.read1, 65536), b""):
                source.idle = 0
                yield chunk
        while source.skip_padding():
            if kind not in ("zstd", "xz") or compression_of(source.peek(10)) != kind:
                return on_damage("followed by other data")
            yield from _frame(kind, source)
    except (EOFError, OSError, zlib.error, lzma.LZMAError, zstandard.ZstdError) as error:
        if error is source.failure:
            raise
        on_damage("cut off" if isinstance(error, EOFError) else "damaged")


def _frame(kind: str, source: Reader) -> Chunks:
    """Not through the file readers: lzma's takes no limit on memory, and zstandard's is silent about a cut."""
    decoder: Any
    if kind == "xz":
        decoder = lzma.LZMADecompressor(memlimit=_MAX_WINDOW_BYTES)
    else:
        decoder = zstandard.ZstdDecompressor(max_window_size=_MAX_WINDOW_BYTES).decompressobj()
    while not decoder.eof:
        if kind == "xz" and not decoder.needs_input:
            yield decoder.decompress(b"", CHUNK_BYTES)
        elif not (piece := source.next(8192 if kind == "xz" else 256)):  # Four bytes of zstd can stand for 128 KiB.
            raise EOFError
        else:
            yield decoder.decompress(piece, CHUNK_BYTES) if kind == "xz" else decoder.decompress(piece)
    source.put_back(len(decoder.unused_data))


class _Source(Reader, io.RawIOBase):
    idle = 0
    failure: OSError | None = None  # A broken connection is not a damaged file.

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self.idle > _MAX_IDLE_BYTES:  # gzip reads names and padding a byte at a time, for as long as they last.
            raise gzip.BadGzipFile
        piece = self.next(len(buffer))
        buffer[: len(piece)] = piece
        self.idle += len(piece)
        return len(piece)

    def peek(self, size: int) -> bytes:
        try:
            return super().peek(size)
        except OSError as error:
            self.failure = error
            raise

    def skip_padding(self) -> bool:
        """Whether anything follows it."""
        while piece := self.next(4096):
            if rest := piece.lstrip(b"\0"):
                self.put_back(len(rest))
                return True
        return False
