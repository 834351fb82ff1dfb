"""Where an incident's text waits until all of it has been searched: a later line may give an earlier secret away."""

import hashlib
import os
import tempfile
import weakref
from collections.abc import Callable
from functools import cached_property, partial
from typing import IO

import zstandard

from triage.analysis.clean.chunks import Chunks

_LEVEL = -1
_PLAIN_BYTES = 8 * 1024**2
_PACKED_BYTES = 8 * 1024**2


class Spool:
    """In memory, then compressed, then in a file without a name, under a key that is never written down."""

    def __init__(self) -> None:
        self._size = self._kept = 0
        self._key = os.urandom(32)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def hold(self, chunks: Chunks) -> Chunks:
        """Reads the chunks now, and gives them back later."""
        held = [self._put(chunk) for chunk in chunks]
        return (get() for get in held)

    def _put(self, chunk: bytes) -> Callable[[], bytes]:
        self._size += len(chunk)
        if self._size <= _PLAIN_BYTES:
            return lambda: chunk
        packed = zstandard.compress(chunk, _LEVEL)
        self._kept += len(packed)
        if self._kept <= _PACKED_BYTES:
            # A copy, since `packed` holds on to the room of a whole chunk.
            return partial(zstandard.decompress, bytearray(packed))
        offset = self._file.seek(0, os.SEEK_END)
        return partial(self._get, offset, self._file.write(self._masked(packed, offset)))

    def _get(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return zstandard.decompress(self._masked(self._file.read(size), offset))

    def _masked(self, data: bytes, offset: int) -> bytes:
        """SHAKE as a stream cipher: the offset is never used twice."""
        pad = hashlib.shake_128(self._key + offset.to_bytes(8)).digest(len(data))
        return (int.from_bytes(data) ^ int.from_bytes(pad)).to_bytes(len(data))
