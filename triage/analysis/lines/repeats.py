"""Passes over what the sift chose but has been read before: an error in a flood, and the early runs of a crash loop."""

from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator

from triage.analysis.lines.sift import Chosen
from triage.analysis.lines.worth import Part

MAX_RUNS = 100  # That a diagnosis lists.
_COPIES_READ = 2  # And the last.
_PASSAGES_REMEMBERED, _LINES_HELD = 20_000, 100_000


class Repeats:
    """Reads one file."""

    def __init__(self, unread: dict[int, int]) -> None:
        self.may_pass_runs = False  # Not until it is known that the newest comes last.
        self.runs_passed = 0
        self._unread = unread
        self._seen: Counter[Hashable] = Counter()  # Since the last turn.
        self._has_death = False

    def lines(self, sheets: Iterable[list[Chosen]]) -> Iterator[tuple[int, str]]:
        for chosen in self._of_last_runs(sheets):
            for passage in self._thinned(chosen):
                for number, line, _, _ in passage:
                    yield number, line.decode(errors="ignore")

    def _of_last_runs(self, sheets: Iterable[list[Chosen]]) -> Iterator[list[Chosen]]:
        """A start that is printed again begins a run for certain, so the runs between need only be counted."""
        held: deque[list[Chosen]] = deque()
        size, starts = 0, set[Hashable]()
        for sheet in sheets:
            begin = 0
            for index in [index for index, chosen in enumerate(sheet) if chosen[3].start]:
                _, line, _, verdict = sheet[index]
                if (start := (verdict.start, line[verdict.container])) in starts:
                    if held:
                        held[-1] += sheet[begin:index]
                        size += index - begin
                    else:
                        yield sheet[begin:index]
                    begin, starts = index, set()
                    held += [[]] * self.may_pass_runs
                starts.add(start)
            if not held:
                yield sheet[begin:]
                continue
            held[-1] += sheet[begin:]
            size += len(sheet) - begin
            # One more than are listed: it holds what the first of those printed before its start.
            while len(held) > MAX_RUNS + 1:
                size, self.runs_passed = size - len(held.popleft()), self.runs_passed + 1
            while held and size > _LINES_HELD:
                size -= len(held[0])
                yield held.popleft()
        yield from held

    def _thinned(self, chosen: list[Chosen]) -> Iterator[list[Chosen]]:
        kept: dict[int, list[Chosen]] = {}
        latest: dict[Hashable, int] = {}
        for index, passage in enumerate(_passages(chosen)):
            kept[index] = passage
            parts = {verdict.part for _, _, _, verdict in passage}
            is_first_death = Part.DEATH in parts and not self._has_death
            if Part.TURN in parts or is_first_death or len(self._seen) > _PASSAGES_REMEMBERED:
                self._seen.clear()
                latest.clear()
                self._has_death = Part.TURN not in parts
            elif index and Part.FACT not in parts:  # The first may go on from the batch before.
                _, line, _, verdict = passage[0]
                key = line[verdict.who], line[verdict.number], hash(tuple([shape for _, _, shape, _ in passage]))
                self._seen[key] += 1
                if self._seen[key] > _COPIES_READ:
                    if key in latest:
                        self._count(kept.pop(latest[key]), passage)
                    latest[key] = index
        return iter(kept.values())

    def _count(self, passed: list[Chosen], kept: list[Chosen]) -> None:
        unread = self._unread
        for earlier, later in zip(passed, kept, strict=True):
            unread[later[0]] = unread.get(later[0], 0) + unread.pop(earlier[0], 0) + 1


def _passages(chosen: list[Chosen]) -> Iterator[list[Chosen]]:
    """Each is a record with what continues it, such as a traceback and the line that announces it."""
    begin, is_raised = 0, False
    for index, (_, _, shape, verdict) in enumerate(chosen):
        part = verdict.part
        if part is Part.GOES_ON:
            continue
        if part is Part.CHAINS:
            is_raised = False
            continue
        if verdict.is_of_traceback:
            opens = is_raised
        else:
            _, _, first_shape, first = chosen[begin]
            opens = not verdict.site or verdict.site != first.site or shape == first_shape
        if opens and index > begin:
            yield chosen[begin:index]
            begin, is_raised = index, False
        is_raised |= verdict.raises
    yield chosen[begin:]
