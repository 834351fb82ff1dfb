"""Undoes what makes a whole document of a log: a log store's export, a notebook, a saved page, a pod's state."""

import re
from collections.abc import Callable, Iterable, Iterator

from triage.analysis.errors import UnreadableLog
from triage.analysis.lines.exports import documents, kubernetes, pages, rows, tables
from triage.analysis.lines.exports.ordering import in_order
from triage.analysis.text import Batch

# Flattening in a browser leaves a space between two lines, and quoting leaves an escape. A progress bar leaves nothing.
_LINE_END = rb"""(?:[^\s"'=(\[{/\\_-](?<!\\[nrt])|"")(?<!\d{9})(?<!/s\])(?<!/it\])"""
_LINE_START = (
    rb"\(\w{1,40} pid=\d|(?:INFO|WARNING|ERROR)(?: \d\d-|: {3})|\[\d\d-\d\d \d\d:|(?<!,)1[5-9]\d{11},"
    rb"|(?:\[|time=)?20\d\d[-/]\d\d[-/]\d\d[T \t]\d\d:|[A-Z][a-z]{2} \d\d \d\d:\d\d:|[IWE]\d{4} \d\d:"
    rb'|Traceback \(most|  File "|\[rank\d+\]: '
)


def reader_for(name: str, head: bytes) -> Callable[[Iterable[bytes]], Iterator[Batch]] | None:
    """How to get the program's lines, oldest first, from all the chunks of a file. None for an ordinary log."""
    read = documents.sniff(head) or pages.sniff(head) or kubernetes.sniff(head)
    if not read and _has_lost_line_ends(head):
        raise UnreadableLog(
            f"{name} has lost its line ends, as happens with `curl -d`. Send it with `curl --data-binary @FILE`."
        )
    if not (read := read or tables.sniff(head) or rows.sniff(head)):
        return None

    def reader(chunks: Iterable[bytes]) -> Iterator[Batch]:
        try:
            yield from in_order(read(chunk.decode(errors="ignore") for chunk in chunks))
        except UnreadableLog as error:
            raise type(error)(f"{name}: {error}") from None

    return reader


def _has_lost_line_ends(head: bytes) -> bool:
    """One line, in which others begin as a log's lines do, or as the first does. A traceback alone can be read so."""
    if head.find(b"\n", 0, -1) >= 0:
        return False
    starts = [_LINE_START, re.sub(rb"\d", rb"\\d", re.escape(head[:8]))][: 1 + (len(set(head[:8])) > 4)]
    glued, spaced = (len(re.findall(b"%b(?:%b)" % (end, b"|".join(starts)), head[:65536])) for end in (_LINE_END, b" "))
    return glued > max(1, spaced / 5) and not re.match(rb'\s*(?:\[rank\d+\]: )?(?:Traceback |File ")', head)
