"""Rows without a header, as commands print them and as they are copied from a console's table."""

import re
from collections.abc import Iterable, Iterator
from functools import partial

from triage.analysis.lines.carriers.prefixes import any_of
from triage.analysis.lines.exports.entries import Entry, Read, lines_of
from triage.analysis.lines.exports.times import moment_of

_DAY = r"(?:\d{4}-\d\d-\d\d|\d\d?[/.]\d\d?[/.]\d{2,4},?|[A-Z][a-z]{2} \d\d?(?:, \d{4}(?: @|,)?)?)"
_TIME = rf"(?P<time>{_DAY}[T ]\d\d?:\d\d:\d\d(?:\.\d+)?(?:\s[AP]M)?(?:Z|[+-]\d\d:?\d\d| [A-Z]{{3,4}})?)"
_LEVEL = r"(?:DEFAULT|DEBUG|INFO|NOTICE|WARN|WARNING|ERROR|CRITICAL)"
_POD = r"(?P<source>[a-z][a-z\d.]*+(?:-[a-z\d.]++)+ [a-z][a-z\d-]*+)"
_SUMMARY = r"\[(?:resource\.labels\.\w+: (?P<source>[^\]]+)|(?:severity|labels\.\S+|logName): [^\]]+)\]"
_STERN_NOTE = r"[+-] [a-z\d. -]+ › \S+$"

# What stands before the text, and the share of the first lines that must have it: a message may go on below.
_LAYOUTS = {
    "aws logs tail": (rf"(?P<time>[\d:T-]{{19}}\.\d{{3}}000\+00:00) (?!{_LEVEL} )(?P<source>[\w$\[\]./#-]{{3,}}) ", 0),
    "Logs Explorer": (rf"{_LEVEL} (?=\S+Z){_TIME} (?:{_SUMMARY} ?)*", 0.3),
    "logcli": (rf"{_TIME} (?P<source>\{{(?:\w+=\"[^\"]*+\"(?:, )?)*+\}}) *", 0.3),
    "cells": (rf"\t*(?:\d{{13,19}}\t)?{_TIME}(?:\t|$)(?!(?i:{_LEVEL})\t)(?P<source>(?:[\w./-]++\t)*+)", 0.1),
    "stern --all-namespaces": (rf"{_STERN_NOTE}|[a-z][a-z\d-]*+ {_POD}(?: |$)", 0.9),
    "stern": (rf"{_STERN_NOTE}|{_POD}(?: |$)", 0.9),
}
_PATTERNS = [(re.compile(pattern), share) for pattern, share in _LAYOUTS.values()]
_ANY = any_of({f"_{index}": pattern for index, (pattern, _) in enumerate(_LAYOUTS.values())})
_STREAM_CELL = re.compile(r"\t[\w.-]++/[\w./-]++$")
_TITLE_LINES, _SAMPLE_LINES = 10, 40


def sniff(head: bytes) -> Read | None:
    top = head[:1500].decode(errors="ignore").split("\n", _TITLE_LINES)[:_TITLE_LINES]
    if any(map(_ANY.match, top)):
        sample = list(filter(None, head[:65536].decode(errors="ignore").split("\n")[:_SAMPLE_LINES]))
        for pattern, share in _PATTERNS:
            if sum(pattern.match(line) is not None for line in sample) > max(1, share * len(sample)):
                return partial(_read, pattern)
    return None


def _read(pattern: re.Pattern[str], texts: Iterable[str]) -> Iterator[Entry]:
    for number, line in enumerate(lines_of(texts), 1):
        if found := pattern.match(line := _STREAM_CELL.sub("", line)):
            parts = found.groupdict("")
            source = "/".join(re.sub(r'\w+=|[{}",]', "", parts.get("source", "")).split())
            yield Entry(number, line[found.end() :], moment_of(parts.get("time", "")), source)
        else:
            yield Entry(number, line)
