"""Keeps the lines that may show a launch, so that a big log's are found without holding the log."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import cache

from ahocorasick_rs import AhoCorasick

from triage.analysis.launch import ANCHORS
from triage.analysis.lines.prefixes import Record

_AROUND, _AT_EACH_END = 60, 3000
_MAX_CHARS = 8000


@cache
def _anchors() -> AhoCorasick:
    return AhoCorasick(ANCHORS)


class LaunchLines:
    def __init__(self) -> None:
        self._first: list[Record] = []
        self._last: deque[Record] = deque(maxlen=_AT_EACH_END)

    def watch(self, records: Iterable[Record]) -> Iterator[Record]:
        find, recent, wanted = _anchors().find_matches_as_indexes, deque[Record](maxlen=_AROUND), 0
        for record in records:
            is_anchor = bool(find(record.raw))
            if is_anchor or not record.stands_alone:
                recent.append(record)
                wanted = _AROUND if is_anchor else wanted - 1
            if wanted > 0:
                (self._first if len(self._first) < _AT_EACH_END else self._last).extend(recent)
                recent.clear()
            yield record

    def lines(self) -> list[tuple[int, str]]:
        return [(record.number, record.raw[:_MAX_CHARS]) for record in (*self._first, *self._last)]
