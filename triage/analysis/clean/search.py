"""Finds the secrets in a piece of text. RE2 finds the few places worth a look; Python sees only those."""

from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from itertools import chain
from typing import Any, NamedTuple

import re2

from triage.analysis.clean.names import TELLING_WORD, Find, credential_named, name_around, named_secrets
from triage.analysis.clean.patterns import FORMS, SHAPES, Entry, compiled, expanded, extended, fast, re2_options
from triage.analysis.clean.values import is_secret, values_at
from triage.analysis.clean.views import Span, View, readings, without_seams

_SECONDS_A_FORM = 5
_LINES_AROUND = 4
_BYTES_A_LINE = 256  # Of longer lines, fewer are read.
_LONGEST_REGION = 16 * 1024  # Before a new one is begun.
_ANY_SIGN = "|".join([*(form.sign for form in FORMS if form.sign), "<<NAME_SIGN>>"])
_WHOLE_WORD = "|".join(["<<WHOLE_WORD>>", *(shape.sign for shape in SHAPES)])


class Secret(NamedTuple):
    start: int
    end: int
    kind: str
    value: bytes = b""  # Unescaped, and whole even if this is one piece of it.


class _Place(NamedTuple):
    start: int
    end: int
    reach: int


def find_secrets(data: bytes, limit: int, check: Callable[[], None]) -> Iterator[Secret]:
    """Those with a sign before `limit`. They may overlap."""
    whole, places = View(data), []
    for place in _places(data, limit, check):
        if place.reach < 0:  # A record is broken off, so a sign may be too.
            whole = without_seams(data)
            places = [place for place in _places(whole.text, limit, check) if place.reach > 0]
            break
        places.append(place)
    for start, end in _regions(whole.text, places):
        plain, bare, unwrapped = readings(whole.text[start:end], _splits_a_word)
        dropped = bare.dropped_from(plain)  # What looked like a carrier may have been a table's first cell.
        is_telling = fast(TELLING_WORD).search(dropped) or _signs().Match(dropped)
        for view in dict.fromkeys([plain if is_telling else bare, bare, unwrapped]):
            check()
            for (first, last), kind in _finds(view.text).items():
                for piece in view.pieces(first, last):
                    for span in whole.pieces(start + piece[0], start + piece[1]):
                        yield Secret(*span, kind, view.text[first:last])


def _finds(text: bytes) -> dict[Span, str]:
    """With their kinds. Of two finds of the same text, the later one names it."""
    forms = [FORMS[index] for index in sorted(_signs().Match(text) or ())]
    guesses = (_in_form(text, form) for form in forms if form.doubt)
    sure = (_in_form(text, form) for form in forms if not form.doubt)
    return {(start, end): kind for start, end, kind in chain(*guesses, named_secrets(text), *sure)}


def _in_form(text: bytes, form: Entry) -> Iterator[Find]:
    pattern = extended(form.pattern)
    for found in pattern.finditer(text, timeout=_SECONDS_A_FORM):
        credential = credential_named(found["name"]) if "name" in pattern.groupindex else form
        is_captured = "value" in pattern.groupindex
        for start, end in found.spans("value") if is_captured else values_at(text, found.end()):
            is_code = not is_captured and compiled("<<CODE>>").fullmatch(text, start, end)
            if credential and not is_code and is_secret(text[start:end], credential.doubt):
                yield start, end, credential.kind


def _places(data: bytes, limit: int, check: Callable[[], None]) -> Iterator[_Place]:
    position = 0
    while (found := fast(_ANY_SIGN).search(data, position)) and (start := found.start()) < limit:
        check()
        first, last = name_around(data, start)
        position = max(start + 3, found.end() - 200)
        sign = data[start : min(found.end(), start + 4096)]
        if reach := _reach(data[first:last], sign, is_glued=data[first - 1 : first] in b"\\[;%#"):
            yield _Place(start, found.end(), reach)


def _regions(data: bytes, places: list[_Place]) -> list[Span]:
    """The lines around the places. A long stretch comes in parts that overlap."""
    regions: list[Span] = []
    for place in places:
        start, end = _lines_around(data, *place)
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
    is_named = credential_named(name) or (
        own_name and (is_glued or b" " in own_name[0]) and credential_named(own_name[0])
    )
    return max(reaches, default=_LINES_AROUND if is_named else 0)


def _splits_a_word(before: bytes, after: bytes) -> bool:
    """Whether a sign appears only once the two are joined."""
    signs = compiled(_WHOLE_WORD)
    return bool(signs.search(before + after + b" ")) and not (signs.search(before) or signs.search(after + b" "))


@cache
def _signs() -> Any:
    signs = re2.Set.SearchSet(re2_options())
    for form in FORMS:
        signs.Add(expanded(form.sign or form.near).encode())
    signs.Compile()
    return signs
