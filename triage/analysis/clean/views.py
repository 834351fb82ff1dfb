"""The text as the program wrote it, from under its carriers, with the way back to the text as it is stored."""

import html
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import accumulate, pairwise
from operator import add

from triage.analysis.clean.chunks import shared_length
from triage.analysis.clean.patterns import compiled, fast
from triage.analysis.clean.values import looks_random
from triage.analysis.tables import SECRETS

Edit = tuple[int, int, bytes]
Span = tuple[int, int]

_ESCAPED = {b"n": b"\n", b"r": b"\n", b"t": b"\t", b"\r": b"\n", b"\xc2\xa0": b" "}
_WIDTHS = (72, 80, 100, 120, 132, 160)


class View:
    def __init__(self, text: bytes, parent: "View | None" = None) -> None:
        self.text, self._parent = text, parent
        # Where each edit's replacement starts and ends here, and how far the parent's text is ahead after it.
        self._starts: list[int] = []
        self._ends: list[int] = []
        self._shifts = [0]

    def edited(self, edits: Iterable[Edit]) -> "View":
        view, kept, position = View(b"", self), [], 0
        for start, end, replacement in edits:
            kept += [self.text[position:start], replacement]
            view._starts.append(start - view._shifts[-1])
            view._ends.append(view._starts[-1] + len(replacement))
            view._shifts.append(end - view._ends[-1])
            position = end
        if not kept:
            return self
        view.text = b"".join([*kept, self.text[position:]])
        return view

    def sub(self, pattern: str, new: bytes | Callable[[bytes], bytes] = b"") -> "View":
        finds = compiled(pattern).finditer(self.text)
        return self.edited((*found.span(), new if isinstance(new, bytes) else new(found[0])) for found in finds)

    def dropped_from(self, ancestor: "View") -> bytes:
        if self is ancestor or not self._parent:
            return b""
        spans = zip(map(add, self._starts, self._shifts), map(add, self._ends, self._shifts[1:]), strict=True)
        return b"".join([self._parent.dropped_from(ancestor), *(self._parent.text[start:end] for start, end in spans)])

    def pieces(self, start: int, end: int) -> Iterator[Span]:
        """Where a stretch of this text lies in the original. What was dropped from its middle is left out."""
        if not self._parent:
            if start < end:
                yield start, end
            return
        first, last = bisect_right(self._ends, start), bisect_left(self._starts, end)
        start += self._shifts[first]
        for index in range(first, last):
            if self._starts[index] == self._ends[index]:
                yield from self._parent.pieces(start, self._starts[index] + self._shifts[index])
                start = self._ends[index] + self._shifts[index + 1]
        yield from self._parent.pieces(start, end + self._shifts[max(first, last)])


def without_seams(data: bytes) -> View:
    view = View(data).edited((*found.span(), b"") for found in SECRETS.DOCKER_SEAM.finditer(data))
    view = view.edited(_cri_seams(view.text))
    return view.edited((*found.span(), found[1]) for found in SECRETS.MARKDOWN_SEAM.finditer(view.text))


def _cri_seams(data: bytes) -> Iterator[Edit]:
    position = 0
    while found := SECRETS.CRI_SEAM.search(data, position):
        if found[1]:  # A line that nothing continues matches too, so that it is read only once.
            yield found.start(1), found.end(2), b""
        position = found.end() - len(b" stdout ") * bool(found[1])


def readings(text: bytes, splits_a_word: Callable[[bytes, bytes], bool]) -> list[View]:
    """As they are; and again without quotes, where several lines in a row have them, or without an indent."""
    whole = View(text)
    bases = [whole, whole.sub("<<QUOTES>>")] if fast("<<QUOTED_LINES>>").search(text) else [whole]
    bases += [whole.sub("<<INDENT>>")] if fast("<<INDENT>>").search(text) else []
    return [view for base in bases for view in _readings(base, splits_a_word)]


def _readings(plain: View, splits_a_word: Callable[[bytes, bytes], bool]) -> list[View]:
    """Unescaped; then also without known prefixes, and unwrapped; then the same without a program's own."""
    if fast("<<TAG>>|<<ENTITY>>").search(plain.text):
        plain = plain.sub("<<TAG>>").sub("<<ENTITY>>", _entity)
    if fast("<<CSV>>").search(plain.text):
        plain = plain.sub("<<CSV_REST>>", b"\v").sub("<<CSV_FRAME>>").sub('""', b'"')
    if fast(r"[\\\r]|\xc2\xa0|\xe2[\x94\x95]").search(plain.text):
        plain = plain.sub("<<ESCAPE>>", _unescaped)
    plain = plain.sub("<<COLOUR>>") if fast("<<COLOUR>>").search(plain.text) else plain
    bare = plain.sub("<<RECORD_FRAME>>", b"\n") if fast("<<RECORD>>").search(plain.text) else plain
    views = [bare := _without_prefixes(bare)]
    views += [_without_prefixes(bare.edited(edits)) for edits in _own_prefixes(bare.text)]
    return [plain, *(one for view in views for one in (view, view.edited(_wraps(view.text, splits_a_word))))]


def _without_prefixes(view: View) -> View:
    starts = accumulate((len(line) + 1 for line in view.text.split(b"\n")[:-1]), initial=0)
    prefixes = map(partial(SECRETS.PREFIX.match, view.text), starts)
    view = view.edited((*found.span(), b"") for found in prefixes if found)
    return view.sub("<<MARGIN>>") if fast(r"\v|[|%\n][ ]*(?:\n|$)").search(view.text) else view


def _own_prefixes(text: bytes) -> Iterator[list[Edit]]:
    """Prefixes that nothing knows: the least, then the most, that each line shares with a neighbour, numbers aside."""
    lines, shapes = text.split(b"\n"), SECRETS.DIGITS.sub(b"0", text).split(b"\n")
    finds = (SECRETS.OWN_PREFIX.match(one, 0, shared_length(one, other)) for one, other in pairwise(shapes))
    shared = [b"", *(found[0] if found else b"" for found in finds), b""]
    starts = [*accumulate((len(line) + 1 for line in lines), initial=0)]
    choices = (tuple(pick(pair) or max(pair) for pair in pairwise(shared)) for pick in (min, max))
    for prefixes in filter(any, dict.fromkeys(choices)):
        yield [*map(_without_own, starts, lines, prefixes)]


def _without_own(start: int, line: bytes, shape: bytes) -> Edit:
    """A line that has none was searched as it is, and need not be again."""
    size = len(shape) + sum(len(number) - 1 for number in SECRETS.DIGITS.findall(line)[: shape.count(b"0")])
    return (start, start + size, b"") if shape else (start, start + len(line), b"..." * bool(line))


def _entity(entity: bytes) -> bytes:
    return html.unescape(entity.decode()).encode()


def _unescaped(escape: bytes) -> bytes:
    code = escape.lstrip(b"\\") or b"\\"
    if len(code) == 5:
        code = chr(int(code[1:], 16)).encode(errors="replace")
    return b"|" if code.startswith((b"\xe2\x94", b"\xe2\x95", b"xe2")) else _ESCAPED.get(code, code)


def _wraps(text: bytes, splits_a_word: Callable[[bytes, bytes], bool]) -> Iterator[Edit]:
    """The line ends that a terminal or a box put in."""
    lines = text.split(b"\n")
    lengths, openings = list(map(len, lines)), Counter(line[:5] for line in lines)
    width = max(lengths)
    is_width = width in _WIDTHS or (width >= 40 and lengths.count(width) > 1)
    for found in SECRETS.BREAK.finditer(text):
        start = text.rfind(b"\n", 0, found.start()) + 1
        before, after = text[max(start, found.start() - 40) : found.start()], found["word"]
        is_new_line = openings[text[found.start() + 1 : found.start() + 6]] > 1 or SECRETS.LINE_START.match(after)
        is_full = is_width and found.start() - start == width and not is_new_line
        is_in_string = found["quote"] and SECRETS.OPEN_STRING.search(text, start, found.start())
        rest = SECRETS.REST_OF_A_VALUE.match(after)
        is_random = rest and looks_random(rest[0] if len(rest[0]) >= 8 else rest[0] * 2)
        is_random = is_random and not SECRETS.ENDS_IN_A_WORD.search(before)
        if is_full or is_in_string or is_random or splits_a_word(before.rpartition(b" ")[2], after):
            yield *found.span(), b""
