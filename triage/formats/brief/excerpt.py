"""Reads, from a log of any size, the few thousand lines among which a brief chooses."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

from triage.analysis.diagnosis import Diagnosis, Event
from triage.analysis.limits import Limits
from triage.analysis.lines.batches import Batcher
from triage.analysis.lines.carriers import peel
from triage.analysis.lines.prefixes import PrefixReader
from triage.analysis.lines.reflow import is_prompt, split_glued
from triage.analysis.text import Line, LogFile
from triage.formats.prompts import without_prompts

_BEFORE, _AFTER, _LAST, _OF_AN_EVENT = 1200, 300, 60, 40  # Lines.
_EVENTS, _WORDINGS, _FILES = 150, 2000, 12
_LINE_BYTES, _SHORT_LOG_BYTES = 12_000, 12_000
_FRAME = re.compile(r'\s*(?:\| +)?File "(?P<path>[^"]+)", line (?P<line>\d+),? in (?P<function>\S+)$')
_MARKS_ONLY = re.compile(r"[\s^~|]*|\s*`{3,}\w*")


@dataclass
class Row:
    """A line without its carriers and log prefixes. A frame and its code are one row, and so is a whole command."""

    file: str
    number: int
    text: str
    stamp: str | None = None
    process: str | None = None
    level: str | None = None
    path: str | None = None  # Of a frame, whose text is what follows the path.


@dataclass
class Excerpt:
    rows: list[Row] = field(default_factory=list)
    lengths: dict[str, int] = field(default_factory=dict)  # In lines. Empty when the log is gone.
    whole: list[Row] | None = None  # Of a short log, each line as it stands.


def read_excerpt(diagnosis: Diagnosis, files: Iterable[LogFile] | None) -> Excerpt:
    """Without files, as when a stored log has expired, it has what the events hold."""
    if files is None:
        return Excerpt([row for event in diagnosis.deciding_events for row in _rows_of_event(event)])
    excerpt, size, whole = Excerpt(), 0, list[Row]()
    wanted = _wanted_lines(diagnosis)
    wordings: set[bytes] = set()
    for file in files:
        if len(excerpt.lengths) >= _FILES and file.name not in wanted:
            size = _SHORT_LOG_BYTES
            continue
        lines, length = _pick(file, wanted.get(file.name, set()), wordings, _first_line(diagnosis, file.name))
        excerpt.lengths[file.name] = length
        excerpt.rows += _rows(file.name, lines)
        size += sum(len(line.text) for line in lines) if len(lines) >= length else _SHORT_LOG_BYTES
        if size < _SHORT_LOG_BYTES:
            whole += [Row(file.name, line.number, line.text.rstrip()) for line in lines if line.text.strip()]
    excerpt.whole = whole if size < _SHORT_LOG_BYTES else None
    return excerpt


def _first_line(diagnosis: Diagnosis, file: str) -> int:
    run = diagnosis.runs[diagnosis.deciding_run] if diagnosis.runs else None
    return run.line if run and run.file == file else 1


def _wanted_lines(diagnosis: Diagnosis) -> dict[str, set[int]]:
    wanted: dict[str, set[int]] = {}
    events = sorted(diagnosis.deciding_events, key=lambda event: event.role in ("context", "harmless"))
    for event in events[:_EVENTS]:
        reach = _BEFORE if event.role == "root_cause" else _OF_AN_EVENT
        lines = range(event.line, event.end_line + 1)
        wanted.setdefault(event.file, set()).update(lines[:reach], lines[-reach:])
        if event.role == "root_cause":
            wanted[event.file].update(range(event.line - _BEFORE, event.line))
    if cause := diagnosis.root_cause:
        wanted.setdefault(cause.file, set()).update(range(cause.line - _AFTER, cause.line + _AFTER))
    return wanted


def _pick(file: LogFile, wanted: set[int], wordings: set[bytes], first: int) -> tuple[list[Line], int]:
    """The wanted lines, both ends, and the run's first line of each wording. Also the file's length."""
    picked: dict[int, tuple[int, bytes]] = {}
    last: deque[tuple[int, tuple[int, bytes]]] = deque(maxlen=_LAST)
    position = length = 0
    for batch in Batcher(Limits.from_env().parsed_line_chars).batches(file):
        lines = batch.text.split(b"\n")[:-1]
        shapes = batch.text.translate(None, b"0123456789abcdef .").split(b"\n")[:-1]
        # In a flood, most batches have nothing for us, and native code finds that out.
        may_be_new = len(wordings) < _WORDINGS and not wordings.issuperset(shapes)
        if may_be_new or position < _AFTER or not wanted.isdisjoint(batch.numbers):
            for at, (number, line, shape) in enumerate(zip(batch.numbers, lines, shapes, strict=False), position + 1):
                is_new = shape not in wordings and number >= first and len(wordings) < _WORDINGS
                if is_new:
                    wordings.add(shape[:_LINE_BYTES])
                if (is_new or at <= _AFTER or number in wanted) and len(picked) < 5 * _WORDINGS:
                    picked[at] = number, _capped(line)
        position += len(lines)
        ending = list(zip(batch.numbers[-_LAST:], map(_capped, lines[-_LAST:]), strict=False))
        last.extend(enumerate(ending, position - len(ending) + 1))
        length = max(length, max(batch.numbers, default=0))
    ordered = sorted((picked | dict(last)).items())
    return [Line(number, without_prompts(line.decode(errors="ignore"))) for _, (number, line) in ordered], length


def _capped(line: bytes) -> bytes:
    half = _LINE_BYTES // 2
    return line if len(line) <= _LINE_BYTES else line[:half] + b" [...] " + line[-half:]


def _rows(file: str, lines: list[Line]) -> Iterator[Row]:
    awaiting_code: dict[str, Row] = {}  # By stream.
    rows: list[Row] = []
    # The splitter drops a logged request, whose parameters may well matter.
    pieces = ([line] if is_prompt(line.text) else split_glued([line]) for line in peel(lines))
    for record in map(PrefixReader().read, chain.from_iterable(pieces)):
        if _MARKS_ONLY.fullmatch(record.text):
            continue
        row = Row(file, record.number, record.text, record.stamp, record.process, record.level)
        above = awaiting_code.pop(record.stream, None)
        if frame := _FRAME.match(record.text):
            text = f":{frame['line']} in {frame['function']}"
            row = awaiting_code[record.stream] = replace(row, text=text, path=frame["path"])
        elif above and record.text.lstrip("| ") != record.text and record.number - above.number < _OF_AN_EVENT:
            above.text += f": {record.text.lstrip('| ')}"
            continue
        elif rows and rows[-1].text.endswith("\\") and len(rows[-1].text) < _LINE_BYTES:
            rows[-1].text = f"{rows[-1].text[:-1].rstrip()} {record.text.strip()}"
            continue
        rows.append(row)
    return iter(rows)


def _rows_of_event(event: Event) -> Iterator[Row]:
    row = Row(event.file, event.line, _flat(event.summary), event.time, event.process)
    if not event.data.get("exceptions"):
        yield row
    for raised in event.data.get("exceptions", []):
        for frame in raised["frames"]:
            text = f":{frame['line_number']} in {frame['function']}" + (f": {frame['code']}" if frame["code"] else "")
            yield replace(row, number=frame["line"], text=text, path=frame["path"])
        yield replace(
            row, number=raised["line"], text=_flat(": ".join(filter(None, [raised["type"], raised["message"]])))
        )


def _flat(text: str) -> str:
    return " ".join(map(without_prompts, text.splitlines()))
