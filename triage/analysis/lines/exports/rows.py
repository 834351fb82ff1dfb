"""Rows without a header, as commands print them and as they are copied from a console's table."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, partial

from triage.analysis.lines.exports.entries import Entry, Read, lines_of
from triage.analysis.lines.exports.times import moment_of
from triage.analysis.tables import EXPORTS

_TITLE_LINES, _SAMPLE_LINES = 10, 40


def sniff(head: str) -> Read | None:
    top = head[:1500].split("\n", _TITLE_LINES)[:_TITLE_LINES]
    sample = list(filter(None, head[:65536].split("\n", _SAMPLE_LINES)[:_SAMPLE_LINES]))
    if any(any(map(pattern.match, top)) for pattern, _ in _layouts()):
        for pattern, share in _layouts():
            if sum(pattern.match(line) is not None for line in sample) > max(1, share * len(sample)):
                return partial(_read, pattern)
    return None


@cache
def _layouts() -> list[tuple[re.Pattern[str], float]]:
    return [(EXPORTS.compiled(layout["pattern"]), layout["share"]) for layout in EXPORTS["rows"].values()]


def _read(pattern: re.Pattern[str], texts: Iterable[str]) -> Iterator[Entry]:
    for number, line in enumerate(lines_of(texts), 1):
        if found := pattern.match(line := EXPORTS.STREAM_CELL.sub("", line)):
            parts = found.groupdict("")
            source = "/".join(re.sub(r'\w+=|[{}",]', "", parts.get("source", "")).split())
            yield Entry(number, line[found.end() :], moment_of(parts.get("time", "")), source)
        else:
            yield Entry(number, line)
