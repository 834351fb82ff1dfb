"""Chooses the lines that are read, in the same way at every size. Native code passes over the others."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from io import BytesIO
from itertools import chain, repeat, starmap

from triage.analysis.lines.reflow import unwrapped, wrap_width
from triage.analysis.lines.worth import (
    BEATS,
    QUIET,
    ROUTINE,
    TO_SHAPE,
    Verdict,
    Worth,
    has_anchor,
    is_logged_prompt,
    judge,
    judge_quiet,
)
from triage.analysis.tables import compile_any
from triage.analysis.text import Batch, Unread

# How many plain lines before and after a line may belong to it. After it, only a stack's lines count as one.
_LOOSE = 10
_REACH: dict[int, tuple[int, int]] = {
    Worth.PLAIN: (0, 0),
    Worth.FACT: (0, 0),
    Worth.WARNING: (0, 2),
    Worth.LINE: (1, 3 * _LOOSE),
    Worth.BLOCK: (3, 10 * _LOOSE),
    Worth.LIST: (3, 60 * _LOOSE),
    Worth.LAUNCH: (60, 60 * _LOOSE),
    Worth.DUMP: (0, 400 * _LOOSE),
    Worth.PIECE: (3, 200 * _LOOSE),
}
_LOOK_BACK = 200  # Lines of any kind, in the search for those before, and for the last time stamp.
_AFTER_PIECE = 4  # Another stream's lines may stand between two pieces.
_REMEMBERED_BYTES, _BYTES_PER_SHAPE = 16 * 1024**2, 250
_FLOOD, _OUTLINED_BYTES = 200, 400
_MESSAGE_LINES, _MESSAGE_BYTES = 3, 4000
_VARYING = compile_any(rb"(?<![\w-])[A-Za-z_-]*+\d[\w-]*+|'[^\s']*+'")  # A word with a digit, or alone in quotes.
# With the code line and the carets between two frames, which would be chosen anyway.
_TELLING = re.compile(b"[%c-\xff]+(?:(?<!%c)%c{1,2}[%c-\xff]+)*" % (Worth.FACT, Worth.FACT, Worth.PLAIN, Worth.FACT))
_MAY_BE_PLAIN = re.compile(b"[%s]" % re.escape(bytes([Worth.QUIET, Worth.PLAIN, *BEATS[1::2]])))

Chosen = tuple[int, bytes, bytes, Verdict]  # Its number, the line with its end, its shape.
Unreads = dict[tuple[int, bytes], Unread]  # By the line that stands for them. Its number alone may be shared.


class _Shapes:
    """The verdict on each shape seen so far. It depends on the catalog alone, so all logs share it."""

    def __init__(self) -> None:
        self.codes: dict[bytes, int] = {}
        self.verdicts: dict[bytes, Verdict] = {}
        self.size = 0
        self._alike: dict[bytes, tuple[int, bytes]] = {}  # By outline: how many were judged alike, and the first.

    def learn(self, lines: dict[bytes, bytes]) -> dict[bytes, bytes]:
        """Takes lines by their new shapes. In a flood that differs in ids or names alone, gives the first for each."""
        others = {shape: line for shape, line in lines.items() if has_anchor(shape)}
        for shape in lines.keys() - others:
            self.keep(shape, QUIET)
        if len(others) >= _FLOOD * 2:
            return {shape: self._in_flood(line, shape) for shape, line in others.items()}
        for shape, verdict in zip(others, judge([*others.values()]), strict=True):
            self.keep(shape, verdict)
        return {}

    def _in_flood(self, line: bytes, shape: bytes) -> bytes:
        outline = _VARYING.sub(b"", line[:_OUTLINED_BYTES])
        alike, first = self._alike.get(outline, (0, shape))
        if alike >= _FLOOD and shape.startswith(first[: self.verdicts[first].text_at]):
            return first
        verdict = self.keep(shape, judge([line])[0])
        is_slight = verdict.code in (Worth.ROUTINE, Worth.WARNING) and len(line) <= _OUTLINED_BYTES
        self._alike[outline] = alike + 1 if is_slight and verdict.code == self.codes[first] else 0, first
        return shape

    def keep(self, shape: bytes, verdict: Verdict) -> Verdict:
        self.codes[shape], self.verdicts[shape] = verdict.code, verdict
        self.size += len(shape) + _BYTES_PER_SHAPE
        return verdict


_known = _Shapes()


def _shapes_seen() -> _Shapes:
    global _known
    if _known.size > _REMEMBERED_BYTES:
        _known = _Shapes()
    return _known


@cache
def _reach(codes: frozenset[int]) -> tuple[int, int]:
    return max(_REACH[code][0] for code in codes), max(_REACH[code][1] for code in codes)


def _places_of(code: int, codes: bytes | bytearray) -> Iterator[int]:
    return chain.from_iterable(
        starmap(range, map(re.Match.span, re.finditer(b"\\x%02x\\x%02x*" % (code, code), codes)))
    )


class _Sheet:
    """One batch, with a code for each line."""

    def __init__(self, batch: Batch) -> None:
        self._known, self.numbers = _shapes_seen(), batch.numbers
        # With their ends: `readlines` is much quicker than `split`.
        self.lines, self.shapes = BytesIO(batch.text).readlines(), BytesIO(batch.text.translate(TO_SHAPE)).readlines()
        self.chosen = bytearray(len(self.lines))  # 1 for each chosen line.
        self.codes = codes = bytearray(map(self._known.codes.get, self.shapes, repeat(Worth.UNJUDGED)))
        lines, shapes, verdicts = self.lines, self.shapes, self._known.verdicts
        places = [*_places_of(Worth.UNJUDGED, codes)]
        new = {shapes[index]: lines[index] for index in reversed(places)}
        firsts = self._known.learn({shape: line[:-1] for shape, line in new.items() if not is_logged_prompt(line[:-1])})
        for index in places:
            if firsts:
                shapes[index] = firsts.get(shapes[index], shapes[index])
            codes[index] = self._known.codes.get(shapes[index], Worth.ROUTINE)
        for index in _places_of(Worth.BY_NUMBER, bytes(codes)):
            if (verdict := verdicts[shapes[index]]).by_number is not None:
                codes[index] = verdict.by_number[lines[index][verdict.number]]

    def choose(self, start: int, end: int) -> None:
        self.chosen[start:end] = b"\1" * (end - start)

    def verdict(self, index: int) -> Verdict:
        """A quiet line that proves plain keeps its code, or what is chosen would depend on what was read before."""
        if (verdict := self._known.verdicts.get(shape := self.shapes[index], ROUTINE)) is QUIET:
            verdict = self._known.verdicts[shape] = judge_quiet(self.lines[index][:-1])
            self._known.codes[shape] = Worth.ROUTINE if verdict.code == Worth.ROUTINE else Worth.QUIET
        return verdict

    def choose_if_plain(self, index: int) -> Verdict | None:
        verdict = self.verdict(index)
        if self.codes[index] == Worth.QUIET and verdict.code != Worth.PLAIN:
            return None
        self.chosen[index] = 1
        return verdict

    def is_stamped(self, index: int) -> bool:
        if (verdict := self._known.verdicts.get(shape := self.shapes[index], ROUTINE)) is not QUIET:
            return verdict.is_stamped
        return (b"0:00:00" in shape or b'{"' in shape) and self.verdict(index).is_stamped

    def chosen_lines(self) -> list[Chosen]:
        numbers, lines, shapes, verdict_on = self.numbers, self.lines, self.shapes, self._known.verdicts.get
        places = _places_of(1, self.chosen)
        return [(numbers[at], lines[at], shapes[at], verdict_on(shapes[at], ROUTINE)) for at in places]


class Sift:
    """Reads one file. A place below 0 lies in the sheet before."""

    def __init__(self) -> None:
        self.unread: Unreads = {}
        self._earlier = self._sheet = _Sheet(Batch(b"", []))  # A sheet waits for the next, whose first lines look back.
        self._gap = self._launch = 0  # Where the last telling lines end, and where the last launch began.
        self._plain_wanted = 0
        self._width: int | None = -1  # At which the last batch was wrapped. Unknown at first.
        self._any_wanted = 1  # The first line shows when the log begins.
        self.is_message = False  # The text is so short that it may be an error's words and no more.

    def lines(self, batches: Iterable[Batch]) -> Iterator[list[Chosen]]:
        for batch in batches:
            self._earlier, self._sheet = self._sheet, self._sheet_of(batch)
            self._gap, self._launch = self._gap - len(self._earlier.lines), self._launch - len(self._earlier.lines)
            is_short = len(batch.text) < _MESSAGE_BYTES and not self._earlier.lines
            self.is_message = is_short and sum(not line.isspace() for line in self._sheet.lines) <= _MESSAGE_LINES
            self._any_wanted = len(self._sheet.lines) if self.is_message else self._any_wanted
            self._choose(self._sheet)
            yield self._earlier.chosen_lines()
        self._choose_clock(len(self._sheet.lines))
        yield self._sheet.chosen_lines()

    def _sheet_of(self, batch: Batch) -> _Sheet:
        """Routine lines that follow whole ones are whole too."""
        sheet = _Sheet(batch)
        self._width = wrap_width(sheet.lines, sheet.shapes) if self._width or _TELLING.search(sheet.codes) else None
        return _Sheet(unwrapped(batch, self._width)) if self._width else sheet

    def _choose(self, sheet: _Sheet) -> None:
        for telling in _TELLING.finditer(sheet.codes):
            start, end = telling.span()
            before, after = _reach(frozenset(telling[0]))
            self._choose_in_gap(sheet, start)
            if before:
                self._choose_before(start, before)
            if not sheet.is_stamped(start):
                self._choose_clock(start)
            sheet.choose(start, end)
            self._plain_wanted = max(self._plain_wanted, after)
            self._any_wanted = _AFTER_PIECE if Worth.PIECE in telling[0] else 0
            self._gap = end
        self._choose_in_gap(sheet, len(sheet.lines))

    def _choose_in_gap(self, sheet: _Sheet, end: int) -> None:
        """What may continue the telling lines before it, and the first and the last of each kind of beat."""
        start = max(0, self._gap)
        if taken := min(end - start, self._any_wanted):
            sheet.choose(start, start + taken)
            self._any_wanted -= taken
        for found in _MAY_BE_PLAIN.finditer(sheet.codes, start, end) if self._plain_wanted > 0 else ():
            if verdict := sheet.choose_if_plain(found.start()):
                self._plain_wanted -= 1 if verdict.is_indented and verdict.worth != Worth.QUIET else _LOOSE
                if self._plain_wanted <= 0:
                    break
        for code in set(gap := sheet.codes[start:end]):
            if code in BEATS:
                last = start + gap.rindex(code)
                sheet.chosen[start + gap.index(code)] = sheet.chosen[last] = 1
                if (beats := gap.count(code)) > 2:
                    self.unread[sheet.numbers[last], sheet.lines[last]] = Unread(beats - 2)

    def _spans(self, start: int, end: int) -> Iterator[tuple[_Sheet, int, int]]:
        """The later one first."""
        start, size = max(start, end - _LOOK_BACK), len(self._earlier.lines)
        yield self._sheet, max(0, start), end
        if start < 0:
            yield self._earlier, max(0, size + start), size

    def _choose_before(self, end: int, wanted: int) -> None:
        start = self._gap
        if wanted > _REACH[Worth.BLOCK][0]:  # The parts of a launch may stand before other telling lines.
            start, self._launch = self._launch, end
        for sheet, first, last in self._spans(start, end):
            for found in reversed([*_MAY_BE_PLAIN.finditer(sheet.codes, first, last)]):
                if not (wanted := wanted - bool(sheet.choose_if_plain(found.start()))):
                    return

    def _choose_clock(self, end: int) -> None:
        """The last line with a time stamp, which dates the lines that have none."""
        for sheet, first, last in self._spans(self._gap, end):
            for index in reversed(range(first, last)):
                if sheet.is_stamped(index):
                    sheet.chosen[index] = 1
                    return
