"""The few lines of the log that prove a diagnosis, with a little of what surrounds them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from triage.analysis.diagnosis import Diagnosis, Location, RootCause
from triage.formats.wording import explaining_match
from triage.reports.lines import read_lines
from triage.reports.models import ReportFile

MOST_PLACES = 5
LINES_BEFORE_CAUSE = 4
LINES_AFTER_CAUSE = 2
LINES_OF_ENDING = 8
LONGEST_LINE = 480


@dataclass(frozen=True)
class ExcerptLine:
    number: int
    text: str
    tone: str  # "bad" for the cause, "warn" for other evidence, "plain" for the last line, "" for the rest.


@dataclass(frozen=True)
class Excerpt:
    file: str
    lines: list[ExcerptLine]


def evidence_of(diagnosis: Diagnosis, files: Sequence[ReportFile]) -> list[Excerpt]:
    """Without a root cause, the end of the log, which is where a reader would look next."""
    cause = diagnosis.root_cause
    if cause is None:
        return [_ending(file) for file in files[-1:] if file.line_count]
    match = explaining_match(diagnosis)
    at_cause = Location(cause.file, cause.line)
    places = list(dict.fromkeys([at_cause, *(match.evidence if match else [])]))[:MOST_PLACES]
    excerpts = []
    for file in files:
        tones = {place.line: "bad" if place == at_cause else "warn" for place in places if place.file == file.name}
        wanted = set(tones)
        if file.name == cause.file:
            wanted.update(range(max(1, cause.line - LINES_BEFORE_CAUSE), cause.line + LINES_AFTER_CAUSE + 1))
        excerpts += [_excerpt(file, first, last, tones, cause) for first, last in _stretches(wanted)]
    return excerpts


def error_start(text: str, cause: RootCause) -> int:
    """Where the error's words begin in a line of the log; 0 if they are not found."""
    opening = re.split(r'["\\\n]', cause.message)[0][:40]  # A JSON record would have escaped these.
    for words in (f"{cause.type}: {opening}", opening):
        if words and words in text:
            return text.rindex(words)
    return 0


def shortened(text: str, cause: RootCause) -> str:
    return _around(text, error_start(text, cause))


def _ending(file: ReportFile) -> Excerpt:
    lines = read_lines(file, file.line_count - LINES_OF_ENDING + 1, LINES_OF_ENDING)
    last = max((line.number for line in lines if line.text.strip()), default=0)
    shown = [ExcerptLine(line.number, _around(line.text, 0), "plain" if line.number == last else "") for line in lines]
    return Excerpt(file.name, shown)


def _stretches(numbers: set[int]) -> list[tuple[int, int]]:
    firsts = sorted(number for number in numbers if number - 1 not in numbers)
    lasts = sorted(number for number in numbers if number + 1 not in numbers)
    return list(zip(firsts, lasts, strict=True))


def _excerpt(file: ReportFile, first: int, last: int, tones: dict[int, str], cause: RootCause) -> Excerpt:
    texts = {line.number: line.text for line in read_lines(file, first, last - first + 1)}
    own = texts.get(cause.line, "") if file.name == cause.file else ""
    prefix = own[: error_start(own, cause)]
    lines = []
    for number, text in texts.items():
        tone = tones.get(number, "")
        shown = shortened(text, cause) if tone else _around(_without(prefix, text), 0)
        if shown.strip("… "):
            lines.append(ExcerptLine(number, shown, tone))
    return Excerpt(file.name, lines)


def _without(prefix: str, text: str) -> str:
    """A neighbour has one row, which the prefix that it shares with the cause's line (digits apart) would fill."""
    prefix = prefix.rstrip()
    shared = len(prefix) > 12 and re.sub(r"\d", "0", text[: len(prefix)]) == re.sub(r"\d", "0", prefix)
    return f"…{text[len(prefix) :]}" if shared else text


def _around(text: str, position: int) -> str:
    """A JSON record holds a whole traceback on one line: show the part of it that matters."""
    start = 0 if len(text) <= LONGEST_LINE or position < LONGEST_LINE // 3 else position - 60
    end = start + LONGEST_LINE
    return ("…" if start else "") + text[start:end].replace("\r", " ") + ("…" if end < len(text) else "")
