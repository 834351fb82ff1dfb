"""Finds the secrets in a piece of text. RE2 finds the few places worth a look; Python sees only those."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple

import re2

from triage.analysis.clean.names import Find, credential_named, name_around, named_secrets
from triage.analysis.clean.patterns import FORMS, RE2_OPTIONS, SHAPES, Entry, compiled, extended, fast
from triage.analysis.clean.values import is_secret, values_at
from triage.analysis.clean.views import Span, View, readings, without_seams
from triage.analysis.tables import SECRETS

_SECONDS_A_FORM, _LINES_AROUND, _MANY = 5, 4, 32
_BYTES_A_LINE = 256  # Of longer lines, fewer are read.
_LONGEST_REGION = 16 * 1024  # Before a new one is begun.
_ANY_SIGN = "|".join([*(form.sign for form in FORMS if form.sign), "<<NAME_SIGN>>"])
_WHOLE_WORD = "|".join(["<<WHOLE_WORD>>", *(shape.sign for shape in SHAPES)])


class Secret(NamedTuple):
    start: int
    end: int
    kind: str
    value: bytes = b""  # Unescaped, and whole even if this is one piece of it.


def find_secrets(data: bytes, limit: int, check: Callable[[], None]) -> Iterator[Secret]:
    """Those with a sign before `limit`. They may overlap."""
    signs = f"<<SEAM_SIGN>>|{_ANY_SIGN}"
    whole, places = View(data), list(islice(rest := _places(data, limit, signs, check), _MANY))
    if len(places) == _MANY and not fast("<<SEAM_SIGN>>").search(data):
        blanked = bytearray(data)
        for start, secret in _routine_secrets(data, limit, check):
            blanked[start : secret.end] = b"~" * (secret.end - start)
            yield secret
        whole = View(bytes(blanked))
        places = list(_places(whole.text, limit, signs, check)) if blanked != data else [*places, *rest]
    else:
        places += rest
    if None in places:  # A record is broken off or Markdown has put a backslash in, so a sign may be broken too.
        whole = without_seams(whole.text)
        places = list(_places(whole.text, limit, _ANY_SIGN, check))
    for start, end in _regions(filter(None, places)):
        yield from _in_region(whole, start, end, check)


def _routine_secrets(data: bytes, limit: int, check: Callable[[], None]) -> Iterator[tuple[int, Secret]]:
    """Of many values that stand alike, one is searched for all. Each comes with the start of its telling word."""
    groups: dict[object, list[re.Match[bytes]]] = defaultdict(list)
    for found in SECRETS.ROUTINE.finditer(data, 0, limit):
        before = data[found.start() - 4 : found.start()].lstrip(b"0123456789")
        groups[before, found["lead"], len(found[0]), found["after"]].append(found)
    for group in (group for group in groups.values() if len(group) >= _MANY):
        span = group[1].span("value")
        near = {one[:2]: one for one in _in_region(View(data), *_lines_around(data, *span, 1), check)}
        if span in near and near[span].value == group[1]["value"]:  # Not a piece of one that is wrapped.
            yield from ((one.start(), Secret(*one.span("value"), near[span].kind, one["value"])) for one in group)


def _in_region(whole: View, start: int, end: int, check: Callable[[], None]) -> Iterator[Secret]:
    plain, bare, *others = readings(whole.text[start:end], _splits_a_word)
    dropped = bare.dropped_from(plain)  # What looked like a carrier may have been a table's first cell.
    is_telling = fast("<<TELLING_WORD>>").search(dropped) or _signs().Match(dropped)
    for view in dict.fromkeys([plain if is_telling else bare, bare, *others]):
        check()
        for (first, last), kind in _finds(view.text).items():
            for piece in view.pieces(first, last):
                for span in whole.pieces(start + piece[0], start + piece[1]):
                    yield Secret(*span, kind, view.text[first:last])


def _finds(text: bytes) -> dict[Span, str]:
    """With their kinds. Of two finds of the same text, the later one names it."""
    forms = [FORMS[index] for index in sorted(_signs().Match(text) or ()) if FORMS[index].pattern]
    guesses = (_in_form(text, form) for form in forms if form.doubt)
    sure = (_in_form(text, form) for form in forms if not form.doubt)
    return {(start, end): kind for start, end, kind in chain(*guesses, named_secrets(text), *sure)}


def _in_form(text: bytes, form: Entry) -> Iterator[Find]:
    pattern = extended(form.pattern)
    for found in pattern.finditer(text, timeout=_SECONDS_A_FORM):
        credential = credential_named(found["name"]) if "name" in pattern.groupindex else form
        is_captured = "value" in pattern.groupindex
        for start, end in found.spans("value") if is_captured else values_at(text, found.end()):
            is_code = not is_captured and SECRETS.CODE.fullmatch(text, start, end)
            if credential and not is_code and is_secret(text[start:end], credential.doubt):
                yield start, end, credential.kind


def _places(data: bytes, limit: int, signs: str, check: Callable[[], None]) -> Iterator[Span | None]:
    """The lines around each sign. The sign of a seam gives None, and ends the search."""
    position = 0
    while (found := fast(signs).search(data, position)) and found.start() < limit:
        check()
        start, end = found.span()
        first, last = name_around(data, start)
        position, sign = max(start + 3, end - 200), data[start : min(end, start + _LONGEST_REGION)]
        if signs != _ANY_SIGN and SECRETS.SEAM_SIGN.search(sign):
            yield None
            return
        if reach := _reach(data[first:last], sign, is_glued=data[first - 1 : first] in b"\\[;%#"):
            yield _lines_around(data, start, end, reach)


def _regions(places: Iterator[Span]) -> list[Span]:
    """Places that touch are joined. A long stretch comes in parts that overlap."""
    regions: list[Span] = []
    for start, end in places:
        if regions and start <= regions[-1][1] < regions[-1][0] + _LONGEST_REGION + 2 * (end - start):
            start, end = min(start, regions[-1][0]), max(end, regions.pop()[1])
        regions.append((start, end))
    return regions


def _lines_around(data: bytes, start: int, end: int, count: int) -> Span:
    floor, ceiling = max(0, start - count * _BYTES_A_LINE), min(len(data), end + 2 * count * _BYTES_A_LINE)
    start = floor + len(data[floor:start].rsplit(b"\n", count + 1)[0]) * (data.count(b"\n", floor, start) > count)
    lines = data[end:ceiling].split(b"\n", 2 * count + 1)
    if len(lines) > 2 * count + 1:
        return start, ceiling - len(lines[-1])
    rest = compiled(r"\S{0,16384}").match(data, ceiling)  # Never through a value.
    return start, rest.end() if rest else ceiling


@lru_cache(maxsize=512)
def _reach(name: bytes, sign: bytes, is_glued: bool) -> int:
    """How many lines to read around a sign; none if it is only a name like `eos_token`.

    A name `is_glued` to the escape or the colour code before it, which ends in a letter or a digit.
    """
    reaches = [FORMS[index].reach or _LINES_AROUND for index in _signs().Match(sign) or () if FORMS[index].sign]
    own_name = compiled(r"(?:[A-Za-z]+ (?=(?i:key|token)))?[\w.-]+").match(sign)
    is_own = own_name and (is_glued or b" " in own_name[0]) and credential_named(own_name[0])
    return max(reaches, default=_LINES_AROUND if credential_named(name) or is_own else 0)


def _splits_a_word(before: bytes, after: bytes) -> bool:
    """Whether a sign appears only once the two are joined."""
    signs = compiled(_WHOLE_WORD)
    return bool(signs.search(before + after + b" ")) and not (signs.search(before) or signs.search(after + b" "))


@cache
def _signs() -> Any:
    signs = re2.Set.SearchSet(RE2_OPTIONS)
    for form in FORMS:
        signs.Add(SECRETS.expanded(form.sign or form.near))
    signs.Compile()
    return signs
