"""How much of a log is worth reading for the sake of one line. Judged once for all lines of one shape."""

import re
from collections.abc import Hashable, Iterator
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick, Implementation

from triage.analysis.catalog import Meaning, Sign, all_signs
from triage.analysis.launch import ANCHORS as LAUNCH_ANCHORS
from triage.analysis.lines import syntax
from triage.analysis.lines.carriers import peel_alone
from triage.analysis.lines.prefixes import PrefixReader, Record
from triage.analysis.lines.reflow import is_prompt, split_glued

# Lines that differ only in numbers and hexadecimal ids have one shape, in which every part keeps its place.
TO_SHAPE = bytes.maketrans(b"123456789abcdef", b"0" * 15)
# A record that a carrier cut in pieces, or one that JSON spreads over several lines.
_PIECE_ANCHORS = ("stdout P ", "stderr P ", '{"log":"', "{\n")
_PROMPT_BYTES = 300


class Worth(IntEnum):
    UNJUDGED = 0
    QUIET = 1  # Has no anchor, so it is one of the next two.
    ROUTINE = 2  # A record of its own that says nothing. Never read.
    PLAIN = 3  # May continue another line. Read near one of those below.
    BY_NUMBER = 4  # A number in it decides.
    LINE = 250
    BLOCK = 251
    LAUNCH = 252
    DUMP = 253
    PIECE = 254  # The next lines are read whatever they seem to be.


# A beat is a line with only routine signs, and of a series only the first and the last are read. Each kind gets two
# codes: for a record of its own, and for a plain line.
BEATS = range(Worth.BY_NUMBER + 2, Worth.LINE)


class ByNumber(dict[bytes, int]):
    """The code of a line that these signs may fit, by its number."""

    def __init__(self, signs: tuple[Sign, ...], worth: Worth) -> None:
        self._signs, self._worth = signs, worth

    def __missing__(self, number: bytes) -> int:
        code = _code_of([sign for sign in self._signs if sign.takes(number.decode())], self._worth)
        if len(self) < 1000:
            self[number] = code
        return code


class Verdict(NamedTuple):
    code: int
    is_stamped: bool = False
    place: slice = slice(0)  # Of the number that decides.
    by_number: ByNumber | None = None


_by_number = cache(ByNumber)
_QUIET = Verdict(Worth.QUIET)
_beats: dict[frozenset[Hashable], int] = {}


@cache
def _anchors() -> BytesAhoCorasick:
    words = {*syntax.ANCHORS, *LAUNCH_ANCHORS, *_PIECE_ANCHORS, *(one for sign in all_signs() for one in sign.anchors)}
    shapes = {word.encode().translate(TO_SHAPE) for word in words}
    return BytesAhoCorasick(sorted(shapes), implementation=Implementation.ContiguousNFA)


@cache
def _spelt_out_numbers() -> BytesAhoCorasick:
    """The anchors of signs that fit one line of a shape and miss another, such as an Xid or an exit code."""
    spelt_out = (sign for sign in all_signs() if not sign.routine and _has_digits(sign.pattern))
    return BytesAhoCorasick([anchor.encode() for sign in spelt_out for anchor in sign.anchors])


def _has_digits(pattern: str) -> bool:
    return bool(re.search(r"\d", re.sub(r"\{[\d,]*\}|0-9", "", pattern)))


def is_logged_prompt(line: bytes) -> bool:
    """Cheaper than a shape, which would never come again."""
    return len(line) > _PROMPT_BYTES and is_prompt(line[:_PROMPT_BYTES].decode(errors="ignore"))


def glance(line: bytes, shape: bytes) -> Verdict:
    return judge(line) if _anchors().find_matches_as_indexes(b"\n" + shape + b"\n") else _QUIET


def judge_quiet(line: bytes) -> Verdict:
    """Asked only near a line that tells something, so it must not depend on more than the shape."""
    records, _ = _read_alone(line)
    is_routine = bool(records) and all(record.stands_alone for record in records)
    return Verdict(Worth.ROUTINE if is_routine else Worth.PLAIN, bool(records and records[0].stamp))


def judge(line: bytes) -> Verdict:
    records, is_piece = _read_alone(line)
    if is_piece:
        return Verdict(Worth.PIECE)
    worth = max(
        map(worth_of, records), default=Worth.ROUTINE if is_prompt(line.decode(errors="ignore")) else Worth.PLAIN
    )
    is_stamped = bool(records and records[0].stamp)
    if worth < Worth.LINE and _spelt_out_numbers().find_matches_as_indexes(line):
        worth = Worth.BLOCK
    beats = [] if worth >= Worth.LINE else list(_beats_in(records))
    numbers = {number for _, number in beats if number}
    if not numbers:
        return Verdict(_code_of([sign for sign, _ in beats], worth), is_stamped)
    place = _place_of(numbers.pop().encode(), line, beats) if len(numbers) == len(records) == 1 else None
    if not place:
        return Verdict(Worth.LINE, is_stamped)
    return Verdict(Worth.BY_NUMBER, is_stamped, place, _by_number(tuple(sign for sign, _ in beats), worth))


def _read_alone(line: bytes) -> tuple[list[Record], bool]:
    lines, is_piece = peel_alone(line.decode(errors="ignore"))
    return list(map(PrefixReader().read, split_glued(lines))), is_piece


def worth_of(record: Record) -> Worth:
    text = record.text.strip()
    in_margin = [text.lstrip("|+ ")] if text.startswith(("| ", "+ ")) else []  # That of an exception group.
    worth = max(_worth_of_text(record, syntax.syntax_of(one)) for one in (text, *in_margin))
    return max(worth, Worth.LAUNCH) if any(anchor in record.raw for anchor in LAUNCH_ANCHORS) else worth


def is_routine(record: Record, line: syntax.Syntax) -> bool:
    return not line.frame and _worth_of_text(record, line) is Worth.ROUTINE


def _worth_of_text(record: Record, line: syntax.Syntax) -> Worth:
    text = line.text
    if line.frame or line.exception or syntax.TRACEBACK in text or text.startswith(("│", *syntax.CHAINED)):
        return Worth.BLOCK
    if trouble := line.trouble(record.level):
        meaning = trouble[0].meaning
        return Worth.ROUTINE if meaning is Meaning.IGNORE else Worth.LINE if meaning.is_minor else Worth.BLOCK
    if facts := [sign.meaning for sign, _ in line.hits if sign.meaning.is_fact and not sign.routine]:
        return Worth.DUMP if any(meaning.is_dump for meaning in facts) else Worth.LINE
    if record.level is None and line.mentioned_exception:
        return Worth.BLOCK
    if line.unsigned_meaning(record.level, has_prefix=record.site is not None):
        return Worth.BLOCK if text.endswith(":") or "stderr: " in text else Worth.LINE
    return Worth.ROUTINE if record.stands_alone else Worth.PLAIN


def _beats_in(records: list[Record]) -> Iterator[tuple[Sign, str | None]]:
    for record in records:
        line = syntax.syntax_of(record.text.strip())
        if not line.trouble(record.level):
            for sign, found in line.candidates:
                yield sign, found["number"] if sign.number else None


def _code_of(signs: list[Sign], worth: Worth) -> int:
    if not signs:
        return worth
    kind = _beats.setdefault(frozenset((sign.meaning, sign.engine, sign.phase) for sign in signs), len(_beats))
    return min(BEATS.start + 2 * kind + (worth is Worth.PLAIN), Worth.LINE)


def _place_of(number: bytes, line: bytes, beats: list[tuple[Sign, str | None]]) -> slice | None:
    """Where a sign's number stands in the line as stored: the place at which other digits change it."""
    other = number.translate(bytes.maketrans(b"0123456789", b"1234567891"))
    for found in re.finditer(re.escape(number), line):
        records, _ = _read_alone(line[: found.start()] + other + line[found.end() :])
        if list(_beats_in(records)) != beats:
            return slice(*found.span())
    return None
