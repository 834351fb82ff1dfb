"""Puts an excerpt's rows in the order in which an expert would miss them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from triage.analysis.diagnosis import Diagnosis, Event
from triage.formats.brief.excerpt import Row

_WIDTH, _CAUSE_WIDTH, _STUB_WIDTH = 320, 1500, 90  # Characters of a row.
_INNER_FRAMES, _MESSAGE_ROWS, _JUST_BEFORE, _OTHER_ERRORS, _LAST_ROWS = 8, 14, 14, 8, 4
_LONG_DUMP, _RARE = 600, 3
_NUMBERS = re.compile(r"^\[\w+\] |(?<!\S)/\S{20,}/|\b(?:0x)?[0-9a-f]{6,}\b|[\d.]+|[^\w\s]|\s+")
_VERBATIM = re.compile(r"(?:^|\s)--[a-z][\w-]+[ =]\S*\d|^(?:Current t|T)hread 0x|^(?:export )?[A-Z_]+=")
# Frames that every stack has, and output that no one reads.
_PLUMBING = re.compile(
    r"torch/nn/modules/module\.py|_contextlib\.py|/(?:threading|contextlib|runpy)\.py|<frozen |<string>|/_?ops\.py"
    r"|/(?:multiprocessing|asyncio|concurrent|uvloop|starlette|uvicorn|fastapi|click|typer|tqdm)/"
    r"|^\s*(?:frame )?#\d+:? .*(?:<unknown function>| _?Py[A-Z_]|c10::Error|CheckFail|cuda_check_impl|libc\.so)"
    r"|^\s*(?:In file included )?from \S+:\d+[,:]$|(?:nvcc|hipcc|c\+\+|gcc) .* -(?:D|I|isystem)"
    r"|^\s*warnings\.warn\(|^Extension modules: |NCCL INFO (?:Channel|Ring|Trees?) |\d%\||% Completed \|"
    r"|^(?:GPU|NIC)\d+\s+(?:X|NV\d+|SYS|NODE|PIX|PXB|PHB)\s|^\s*(?:X|SYS|NODE|PHB|PXB|PIX|NV#) += |^\s*NIC\d+: "
    r"|^Route: /|^\s*(?:%\w+|#\w+) = [#a-z]+\."
    r"|^CUDA kernel errors might be|^For debugging consider|^Compile with `TORCH_USE"
)


class Need(IntEnum):
    CAUSE = auto()
    PROOF = auto()
    AROUND = auto()
    STORY = auto()
    NEW = auto()
    REST_OF_ROW = auto()
    PLUMBING = auto()
    REPEAT = auto()


class Pick(NamedTuple):
    need: Need
    distance: int  # Among equals, the smaller wins.
    row: int
    width: int = _WIDTH


def wording_of(row: Row) -> str:
    """The same for rows that differ only in numbers, ids and folders. In a frame or a command, all of it counts."""
    if row.path or _VERBATIM.search(row.text[:_WIDTH]):
        return f"{row.path}{row.text}"
    return _NUMBERS.sub("", row.text[:_WIDTH]) or row.text


def ranked(diagnosis: Diagnosis, rows: Sequence[Row]) -> list[Pick]:
    """A row may come again, wider."""
    return sorted(_Ranking(diagnosis, rows).picks())


class _Ranking:
    def __init__(self, diagnosis: Diagnosis, rows: Sequence[Row]) -> None:
        self.diagnosis, self.rows, self.events = diagnosis, rows, diagnosis.deciding_events
        self.wordings = list(map(wording_of, rows))
        self.at: dict[tuple[str, int], list[int]] = {}
        for index, row in enumerate(rows):
            self.at.setdefault((row.file, row.number), []).append(index)
        cause = diagnosis.root_cause
        self.cause_rows = self.at.get((cause.file, cause.line), []) if cause else []
        self.centre = self.cause_rows[-1] if self.cause_rows else len(rows) - 1
        self.root = next((event for event in self.events if event.role == "root_cause"), None)
        self.dumps = {index for event in self.events for index in self._rows_of_dump(event)}

    def picks(self) -> Iterator[Pick]:
        yield from self._cause()
        yield from self._just_before()
        yield from self._other_errors()
        yield from self._setup()
        yield from self._the_rest()

    def _rows_of(self, event: Event) -> list[int]:
        return [
            index
            for index, row in enumerate(self.rows)
            if event.line <= row.number <= event.end_line and row.file == event.file
        ]

    def _rows_of_dump(self, event: Event) -> list[int]:
        """The brief's list of settings says what these do."""
        is_dump = event.kind == "args" and event.data.get("source") != "command" and event.data.get("values")
        rows = self._rows_of(event) if is_dump else []
        return rows if sum(len(self.rows[index].text) for index in rows) > _LONG_DUMP else []

    def _is_plumbing(self, index: int) -> bool:
        row = self.rows[index]
        return bool(_PLUMBING.search(row.path or row.text[:_WIDTH]))

    def _distinct(self, indexes: Sequence[int], most: int, each: int = 1) -> list[int]:
        seen, kept = Counter[str](), list[int]()
        for index in indexes:
            if len(kept) < most and not self._is_plumbing(index) and index not in self.dumps:
                seen[self.wordings[index]] += 1
                is_copy = each > 1 and any(self.rows[index].text == self.rows[other].text for other in kept)
                kept += [index] * (seen[self.wordings[index]] <= each and not is_copy)
        return kept

    def _raised(self, event: Event) -> Iterator[tuple[list[int], list[int]]]:
        """For each exception of its chain: its rows, and those of its frames, the most telling first."""
        for raised in event.data.get("exceptions", []):
            # Deep in a library, the frames that say which part of the engine called it are far from the error.
            outwards = raised["frames"][::-1]
            own = [frame for frame in outwards if not frame["library"]]
            telling = [*outwards[: _INNER_FRAMES // 2], *own[: _INNER_FRAMES // 2], *outwards]
            lines = dict.fromkeys(frame["line"] for frame in telling)
            frames = [index for line in lines for index in reversed(self.at.get((event.file, line), []))]
            rows = self.at.get((event.file, raised["line"]), [])
            yield [index for index in rows if not self.rows[index].path], self._distinct(frames, len(frames))

    def _cause(self) -> Iterator[Pick]:
        said = self._distinct([index for index in reversed(self.cause_rows) if not self.rows[index].path], 3)
        yield from (Pick(Need.CAUSE, 0, index, _CAUSE_WIDTH) for index in said or self.cause_rows[-1:])
        for match in self.diagnosis.matches[:1]:
            for place in match.evidence:
                for index in self._distinct(self.at.get((place.file, place.line), []), 1):
                    yield Pick(Need.PROOF, 0, index)
        if not self.root:
            return
        own = self._rows_of(self.root)
        message = self._distinct([index for index in own if index > self.centre], _MESSAGE_ROWS)
        yield from (Pick(Need.PROOF, place, index) for place, index in enumerate([*own[:1], *message]))
        for rows, frames in self._raised(self.root):
            yield from (Pick(Need.PROOF, 0, index, 2 * _WIDTH) for index in rows[:2])
            for depth, index in enumerate(frames):
                yield Pick(Need.PROOF if depth < _INNER_FRAMES else Need.STORY, depth, index)

    def _just_before(self) -> Iterator[Pick]:
        start = min(self._rows_of(self.root), default=self.centre) if self.root else len(self.rows)
        before = [index for index in range(start - 1, -1, -1) if not self.rows[index].path]
        for place, index in enumerate(self._distinct(before, _JUST_BEFORE, each=3)):
            yield Pick(Need.AROUND, place, index)
        process = self.root.process if self.root else None
        for place, index in enumerate(self._distinct([one for one in before if self.rows[one].process == process], 3)):
            yield Pick(Need.AROUND, place, index)
        ending = [index for index in range(len(self.rows) - 1, self.centre, -1) if not self.rows[index].path]
        yield from (Pick(Need.AROUND, 3 * at, index) for at, index in enumerate(self._distinct(ending, _LAST_ROWS)))

    def _other_errors(self) -> Iterator[Pick]:
        """Each is a rival to our cause, so it comes with enough to overrule us."""
        for place, event in enumerate(other_errors(self.diagnosis)):
            need = Need.AROUND if place < _OTHER_ERRORS else Need.NEW
            chain = list(self._raised(event))
            for rows, frames in chain:
                yield from (Pick(need, place, index) for index in rows[:1])
                yield from (
                    Pick(max(need, Need.STORY), 3 * at + place, one) for at, one in enumerate(frames[:_INNER_FRAMES])
                )
            opening = self._distinct(self._rows_of(event)[:_MESSAGE_ROWS], 1 if chain else 2)
            yield from (Pick(need, place, index) for index in opening)

    def _setup(self) -> Iterator[Pick]:
        told: dict[int, Need] = {}
        for event in self.events:
            first = self.at.get((event.file, event.line), [])[:1]
            if event.data.get("source") == "command":
                for place, index in enumerate(self._rows_of(event)):
                    yield Pick(Need.AROUND, place // 4, index, _CAUSE_WIDTH)
            elif event.data.get("fallback"):
                told |= dict.fromkeys(first, Need.AROUND)
            elif event.kind in ("warning", "backend", "phase") and event.role != "harmless":
                told |= dict.fromkeys(first, Need.STORY)
        for place, index in enumerate(self._distinct(sorted(told, reverse=True), len(told))):
            yield Pick(told[index], place, index)

    def _the_rest(self) -> Iterator[Pick]:
        """Outwards from the cause, so that of like rows the nearest stands for all."""
        seen, counts = set[str](), Counter(self.wordings)
        for distance, index in enumerate(sorted(range(len(self.rows)), key=lambda one: abs(one - self.centre))):
            row, wording = self.rows[index], self.wordings[index]
            # Where a wording is rare, its numbers may be the point.
            wording = row.text if counts[wording] <= _RARE and not row.path else wording
            is_repeat = wording in seen
            seen.add(wording)
            if index in self.dumps:
                yield Pick(Need.PLUMBING, distance, index, _STUB_WIDTH)
                yield Pick(Need.REPEAT, len(self.rows), index, len(row.text))
            elif is_repeat or self._is_plumbing(index):
                yield Pick(Need.REPEAT if is_repeat else Need.PLUMBING, distance, index)
            else:
                # A frame of some other stack says less than a line that a program chose to print.
                yield Pick(Need.NEW, distance + len(self.rows) * bool(row.path), index)
                yield Pick(Need.REST_OF_ROW, distance, index, _CAUSE_WIDTH)
            if len(row.text) > _WIDTH:
                yield Pick(Need.REPEAT, len(self.rows), index, len(row.text))


def other_errors(diagnosis: Diagnosis) -> list[Event]:
    """The likeliest causes first, and each wording once."""
    errors = [event for event in diagnosis.deciding_events if event.role in ("independent", "consequence")]
    errors.sort(key=lambda event: event.data["decision"]["place"] if "decision" in event.data else len(errors) + 2)
    first: dict[str, Event] = {}
    below = {(event.file, event.end_line + 1, event.process) for event in errors if event.kind == "error"}
    for event in errors:
        goes_on = event.kind == "error" and (event.file, event.line, event.process) in below
        if not goes_on and not event.summary.endswith(":"):  # That only announces the error below it.
            first.setdefault(_NUMBERS.sub("", event.summary), event)
    return list(first.values())
