"""Keeps the lines that may show a launch, so that a big log's are found without holding the log."""

from collections import deque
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
        self._first: list[tuple[int, str]] = []
        self._last: deque[tuple[int, str]] = deque(maxlen=_AT_EACH_END)
        self._recent: deque[tuple[int, str]] = deque(maxlen=_AROUND)
        self._wanted = 0

    def feed(self, record: Record) -> None:
        text = record.raw[:_MAX_CHARS]
        self._recent.append((record.number, text))
        self._wanted = _AROUND if _anchors().find_matches_as_indexes(text) else self._wanted - 1
        if self._wanted > 0:
            (self._first if len(self._first) < _AT_EACH_END else self._last).extend(self._recent)
            self._recent.clear()

    def lines(self) -> list[tuple[int, str]]:
        return [*self._first, *self._last]
