"""Chooses the lines of a big file that deserve the full parse. Native code finds the candidates."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from functools import cache

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from triage.analysis.catalog import Meaning, all_signs
from triage.analysis.findings.interest import GENERAL_ANCHORS, MAX_SHAPES, Interest, Judge, Verdict, shape_of
from triage.analysis.launch import ANCHORS as LAUNCH_ANCHORS
from triage.analysis.lines.reflow import is_prompt
from triage.analysis.text import count_line_ends

Numbered = tuple[int, str]

FULLY_READ_BYTES = 512 * 1024  # A file up to this size is read line by line.
_HEAD, _END = 64 * 1024, 32 * 1024  # Of a bigger one, always read.
_SAMPLE = 600  # Of each chunk: shows whether the server was still answering.
# How far before and after a line its context may reach.
_REACH = {
    Interest.LINE: (0, 512),
    Interest.BLOCK: (_END, 8192),
    Interest.SOFT_TURN: (4096, 8192),
    Interest.TURN: (4096, 8192),
}
_JUDGED_BYTES = 2048  # Of a line. What stands further in is a prompt or a dump.
# How many are read between two turns: of one line, of blocks that open with the same words, and of a family.
_REPEATS_READ, _ALIKE_READ, _FAMILY_READ = 3, 30, 300
_NO_LINE = 0
_PROMPT_BYTES = 300  # Enough to tell a logged prompt, which is cheaper than to take its shape.
# A line longer than this is a whole log that has lost its line ends. It is read around the words of an error.
_ENDLESS = 256 * 1024
_ERROR_WORDS = ("Traceback (most recent call last)", "Error: ", "Exception: ", "CUDA error")
_AROUND_ERROR = 8192


@cache
def _anchors() -> BytesAhoCorasick:
    telling = (sign for sign in all_signs() if not sign.routine and sign.meaning is not Meaning.MENTION)
    of_signs = (anchor for sign in telling for anchor in sign.anchors)
    literals = {*GENERAL_ANCHORS, *LAUNCH_ANCHORS, *of_signs}
    return BytesAhoCorasick([literal.encode() for literal in sorted(literals)], MatchKind.Standard, Implementation.DFA)


class _Stretch:
    """What was read since the last turn."""

    def __init__(self) -> None:
        self._shapes: dict[bytes, tuple[int, int]] = {}  # How often, and first on which line.
        self._families: Counter[Hashable] = Counter()
        self._soft_turns: dict[Hashable, int] = {}  # Since the last block, each with its line.

    def stand_in(self, shape: bytes, verdict: Verdict) -> int | None:
        """None if the line should be read. Otherwise the earlier line that it repeats, or _NO_LINE."""
        interest, family, opening = verdict
        if interest >= Interest.SOFT_TURN:
            return self._soft_turns.get((family, opening))
        if interest is Interest.BLOCK:
            self._soft_turns.clear()
        times, first = self._shapes.get(shape, (0, _NO_LINE))
        is_enough = (
            times >= _REPEATS_READ
            or self._families.get(family, 0) >= _FAMILY_READ
            or (interest is Interest.BLOCK and self._families.get((family, opening), 0) >= _ALIKE_READ)
        )
        return first if is_enough else None

    def note_read(self, shape: bytes, verdict: Verdict, number: int) -> None:
        interest, family, opening = verdict
        if interest >= Interest.SOFT_TURN or len(self._shapes) >= MAX_SHAPES:
            self._shapes.clear()
            self._families.clear()
        if interest is Interest.TURN or len(self._soft_turns) >= _ALIKE_READ:
            self._soft_turns.clear()
        if interest is Interest.SOFT_TURN:
            self._soft_turns[family, opening] = number
        times, first = self._shapes.get(shape, (0, number))
        self._shapes[shape] = times + 1, first
        self._families.update((family, (family, opening)))


class Scanner:
    """Reads one file. A line that repeats, but for its numbers and ids, is read a few times and then only counted."""

    def __init__(self, line_chars: int) -> None:
        self._line_chars = line_chars
        self._number = 1
        self._judge, self._stretch = Judge(), _Stretch()
        self._in_line = False  # The last window ended inside a line.
        self._excerpts: Counter[str] = Counter()
        self._unread: list[tuple[int, int]] = []  # Repeats that a window may yet cover: where, and of which line.
        self.repeats: Counter[int] = Counter()  # For a line, how many of its repeats were not read.
        self.shortened = 0

    @property
    def left_out(self) -> int:
        """Lines of a flood that were neither read nor a repeat of one that was."""
        return self.repeats[_NO_LINE]

    def whole(self, content: bytes) -> Iterator[Numbered]:
        return self._split(content, is_last=True)

    def skim(self, chunks: Iterable[bytes]) -> Iterator[Numbered]:
        held, wanted = b"", _HEAD
        for chunk in chunks:
            data = held + chunk
            # The end is held back, since it may be the context of a line in the next chunk.
            cut = data.rfind(b"\n", max(0, len(data) - 2 * _END), max(0, len(data) - _END)) + 1
            cut = cut or max(0, len(data) - _END)
            position, windows = 0, self._windows(data, len(held), wanted, cut)
            for start, end in windows:
                if start < cut:
                    self._number += count_line_ends(data[position:start])
                    position = min(cut, end)
                    yield from self._split(data[start:position])
            self._number += count_line_ends(data[position:cut])
            held, wanted = data[cut:], max((end - cut for _, end in windows), default=0)
        yield from self._split(held, is_last=True)

    def _windows(self, data: bytes, new: int, wanted: int, cut: int) -> list[tuple[int, int]]:
        spans = [(0, _line_end(data, wanted))] if wanted > 0 else []
        sample = data.find(b"\n", max(0, cut - _SAMPLE), cut) + 1
        if sample:
            spans.append((sample, cut))
        elif data.find(b"\n", max(0, cut - _ENDLESS), cut) < 0:
            spans.append((data.rfind(b"\n", 0, cut) + 1, _line_end(data, cut)))
        counted, number = 0, self._number
        for start, end, shape, verdict in self._candidates(data, new):
            if (first := self._stretch.stand_in(shape, verdict)) is not None:
                self._unread.append((start, first))
                continue
            number, counted = number + data.count(b"\n", counted, start), start
            self._stretch.note_read(shape, verdict, number)
            before, after = _REACH[verdict.interest]
            spans.append((data.rfind(b"\n", 0, max(0, start - before)) + 1, _line_end(data, end + after)))
        windows = _merged(spans)
        self._count_unread(windows, cut)
        return windows

    def _candidates(self, data: bytes, new: int) -> Iterator[tuple[int, int, bytes, Verdict]]:
        """Start, end, shape and verdict of each line that has an anchor and may matter."""
        end, known = 0, self._judge.of_shape
        for _, hit, _ in _anchors().find_matches_as_indexes(memoryview(data)[new:]):
            hit += new
            if hit < end:
                continue
            start = data.rfind(b"\n", end, hit + 1) + 1 or end
            stop = end = data.find(b"\n", hit + 1) + 1 or len(data)
            if end - start > _JUDGED_BYTES:
                if hit - start > _JUDGED_BYTES:
                    start = max(start, data.rfind(b"\r", hit - _JUDGED_BYTES, hit))  # After a progress bar.
                stop = min(end, start + _JUDGED_BYTES)
            line = data[start:stop]
            if len(line) > _PROMPT_BYTES and is_prompt(line[:_PROMPT_BYTES].decode(errors="ignore")):
                continue
            shape = shape_of(line)
            verdict = known.get(shape) or self._judge.judge(line, shape)
            if verdict.interest:
                yield start, end, shape, verdict

    def _count_unread(self, windows: list[tuple[int, int]], cut: int) -> None:
        unread, index = self._unread, 0
        self._unread = [(start - cut, first) for start, first in unread if start >= cut]
        for start, first in unread[: len(unread) - len(self._unread)]:
            while index < len(windows) and windows[index][1] <= start:
                index += 1
            if index == len(windows) or start < windows[index][0]:
                self.repeats[first] += 1

    def _split(self, window: bytes, *, is_last: bool = False) -> Iterator[Numbered]:
        *ended, rest = window.decode(errors="replace").split("\n")
        for text in ended:
            yield self._number, self._within_limit(text, is_ended=True)
            self._number += 1
            self._in_line = False
        if rest:
            yield self._number, self._within_limit(rest, is_ended=is_last)
            self._in_line = True

    def _within_limit(self, text: str, *, is_ended: bool) -> str:
        if len(text) <= self._line_chars:
            return text
        self.shortened += 1
        half = self._line_chars // 2
        start, end = (0, half), (len(text) - half, len(text))
        spans = [start, end]
        if len(text) > _ENDLESS:
            spans = [start] * (not self._in_line) + [end] * is_ended + list(self._around_errors(text))
        return "\r".join(text[start:end] for start, end in _merged(spans))  # CR makes each a line of its own.

    def _around_errors(self, text: str) -> Iterator[tuple[int, int]]:
        for words in _ERROR_WORDS:
            position = text.find(words)
            while position >= 0 and len(self._excerpts) < _FAMILY_READ:
                wording = shape_of(text[position : position + 50].encode()).decode()
                self._excerpts[wording] += 1
                if self._excerpts[wording] <= _REPEATS_READ:
                    yield max(0, position - _AROUND_ERROR), position + _AROUND_ERROR
                position = text.find(words, position + len(words))


def _line_end(data: bytes, position: int) -> int:
    """A window that reaches past the data goes on in the next chunk."""
    return data.find(b"\n", position) + 1 or max(len(data), position)


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged
