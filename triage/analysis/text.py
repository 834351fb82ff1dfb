"""The forms that a log takes between the stages."""

from collections.abc import Iterable, Sequence

from msgspec import Struct


class LogFile(Struct):
    """One cleaned file: valid UTF-8, redacted, LF line ends. Its chunks can be read once, in order."""

    name: str
    chunks: Iterable[bytes]  # About 1 MiB each, ending at a line's end unless one line is longer than that.


class Batch(Struct):
    """Lines in the order in which they were written, about 1 MiB of them."""

    text: bytes  # Each line ends in LF.
    numbers: Sequence[int]  # For each, its line in the file. The lines of one record of an export share theirs.


class Line(Struct):
    """A line with its carriers peeled off. Several can share a number (a JSON record, a progress bar)."""

    number: int
    text: str  # Indentation kept where the carrier kept it.
    time: str | None = None  # The stamp that a carrier or a JSON record gave it.
    source: str | None = None  # The container, pod, unit, task or process that a carrier named.
    level: str | None = None  # DEBUG, INFO, WARNING, ERROR or CRITICAL, from a JSON record.
    logger: str | None = None  # From a JSON record: `target` or `name`.


class Unread(Struct):
    """Repeats that were passed over."""

    count: int = 0
    by_process: dict[bytes, bytes] = {}  # A line of each that printed one.


def count_line_ends(data: bytes) -> int:
    """Several times as fast as `count` on a chunk, since `replace` jumps from one to the next."""
    return len(data) - len(data.replace(b"\n", b""))
