"""Passes over what the sift chose but has been read before: an error in a flood, and the early runs of a crash loop."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from itertools import pairwise

from msgspec import Struct

from triage.analysis.lines.sift import Chosen, Unreads
from triage.analysis.lines.worth import Part, Verdict, Worth
from triage.analysis.text import Unread

MAX_RUNS = 100  # That a diagnosis lists.
_LONG_RECORD = 20  # Lines. Further on in a record without an exception, such as a dump, only telling words are read.
_PASSAGES_REMEMBERED, _LINES_HELD = 20_000, 100_000


class _Passage(Struct):
    """A record with what continues it on its stream, such as a traceback and the line that announces it."""

    first: Chosen
    indexes: list[int] = []
    outline: list[Chosen] = []  # Of a stack, only the frames at its ends.
    part: int = Part.GOES_ON
    frame: Chosen | None = None  # The latest, while the exception is still to come.
    is_raised: bool = False


class Repeats:
    """Reads one file."""

    def __init__(self, unread: Unreads) -> None:
        self.may_pass_runs = False  # Not until it is known that the newest comes last.
        self.runs_passed = 0
        self._unread = unread
        self._seen: dict[Hashable, tuple[int, int]] = {}  # Since the last turn: its exceptions' words, its last line.
        self._has_death = False
        self._last_turn: bytes | None = None  # Its shape, until an error follows.

    def lines(self, sheets: Iterable[list[Chosen]]) -> Iterator[list[Chosen]]:
        for chosen in self._of_last_runs(sheets):
            passed = self._repeated(chosen)
            yield [one for index, one in enumerate(chosen) if index not in passed] if passed else chosen

    def _of_last_runs(self, sheets: Iterable[list[Chosen]]) -> Iterator[list[Chosen]]:
        """A start that is printed again begins a run for certain, so the runs between need only be counted."""
        held: deque[list[Chosen]] = deque()
        starts: set[Hashable] = set()
        for sheet in sheets:
            for begin, end in pairwise([None, *_restarts(sheet, starts), None]):
                if begin is not None and self.may_pass_runs:
                    held.append([])
                if held:
                    held[-1] += sheet[begin:end]
                else:
                    yield sheet[begin:end]
            # One more than are listed: it holds what the first of those printed before its start.
            while len(held) > MAX_RUNS + 1:
                held.popleft()
                self.runs_passed += 1
            while sum(map(len, held)) > _LINES_HELD:
                yield held.popleft()
        yield from held

    def _repeated(self, chosen: list[Chosen]) -> set[int]:
        """Of passages with one outline, the first since the last turn is read, and the last in this batch."""
        passed: set[int] = set()
        passages = _passages(chosen)
        if any(one.first[3].code == Worth.PIECE and one.first[3].is_stamped for one in passages):
            return passed  # A runtime has cut records in pieces, which do not show what they are part of.
        latest: dict[Hashable, _Passage] = {}
        for passage in passages:
            if len(passage.outline) > _LONG_RECORD and not passage.is_raised:
                passed.update(index for index in passage.indexes[_LONG_RECORD:-1] if chosen[index][3].is_bland)
            if (
                not self._is_turn(passage, latest)
                and passage.first[3].part > Part.GOES_ON
                and passage.part != Part.FACT
            ):
                _, line, _, verdict = passage.first
                if verdict.by_number is not None and verdict.by_number[line[verdict.number]] >= Worth.FACT:
                    continue
                key = line[verdict.number], hash(tuple([shape for _, _, shape, _ in passage.outline]))
                if earlier := latest.get(key):
                    passed.update(earlier.indexes)
                    self._count(earlier, passage)
                if key in self._seen:
                    latest[key] = passage
                    words, end = self._seen[key]
                    if passage.is_raised and words == _words_of(passage) and end < passage.first[0]:  # It only folds.
                        outlined = {number for number, _, _, _ in passage.outline}
                        passed.update([index for index in passage.indexes if chosen[index][0] not in outlined])
                else:
                    self._seen[key] = _words_of(passage), chosen[passage.indexes[-1]][0]
        return passed

    def _is_turn(self, passage: _Passage, latest: dict[Hashable, _Passage]) -> bool:
        """As in the findings, the line with which each process of a launch begins is a turn only once."""
        _, _, shape, verdict = passage.first
        is_turn = passage.part == Part.TURN and (bool(verdict.start) or shape != self._last_turn)
        if is_turn or (passage.part == Part.DEATH and not self._has_death) or len(self._seen) > _PASSAGES_REMEMBERED:
            self._seen.clear()
            latest.clear()
            self._has_death = not is_turn
        if passage.part in (Part.TURN, Part.DEATH) or passage.is_raised or verdict.code > Worth.WARNING:
            self._last_turn = shape if verdict.part == Part.TURN and not passage.is_raised else None
        return is_turn

    def _count(self, passed: _Passage, kept: _Passage) -> None:
        names = {line[verdict.who]: line for _, line, _, verdict in passed.outline if verdict.who.stop}
        for earlier, later in zip(passed.outline, kept.outline, strict=True):
            if later[3].part > Part.GOES_ON:
                unread, own = self._unread.pop(earlier[:2], None) or Unread(), self._unread.get(later[:2])
                unread.count += 1 + (own.count if own else 0)
                unread.by_process |= names
                self._unread[later[:2]] = unread


def _restarts(sheet: list[Chosen], starts: set[Hashable]) -> Iterator[int]:
    """The places of the starts that the run under way has printed already. It keeps that run's in `starts`."""
    for index in [index for index, chosen in enumerate(sheet) if chosen[3].start]:
        _, line, _, verdict = sheet[index]
        if (start := (verdict.start, line[verdict.container])) in starts:
            starts.clear()
            yield index
        starts.add(start)


def _words_of(passage: _Passage) -> int:
    return hash(tuple([line.translate(None, b"0123456789") for _, line, _, one in passage.outline if one.raises]))


def _passages(chosen: list[Chosen]) -> list[_Passage]:
    passages: list[_Passage] = []
    under_way: dict[bytes, _Passage] = {}
    for index, one in enumerate(chosen):
        _, line, shape, verdict = one
        passage = under_way.get(stream := line[verdict.stream])
        if not passage or (verdict.part > Part.CHAINS and _opens(shape, verdict, passage)):
            passage = under_way[stream] = _Passage(one)
            passages.append(passage)
        passage.indexes.append(index)
        if verdict.part > passage.part:
            passage.part = verdict.part
        if not passage.frame:
            passage.outline.append(one)
        elif verdict.part > Part.GOES_ON and not verdict.is_frame:
            passage.outline += passage.frame, one
            passage.frame = None
        if verdict.is_frame:
            passage.frame = one
        elif verdict.raises or verdict.part == Part.CHAINS:
            passage.is_raised = verdict.raises
    return passages


def _opens(shape: bytes, verdict: Verdict, passage: _Passage) -> bool:
    if verdict.is_of_traceback:
        return passage.is_raised
    _, _, first_shape, first = passage.first
    return not verdict.site or verdict.site != first.site or shape == first_shape
