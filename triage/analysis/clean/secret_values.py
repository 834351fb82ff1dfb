"""What the detectors of secrets share: how a value is read under a carrier, and which values are no secret."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from triage.analysis.lines.carriers import peel
from triage.analysis.lines.carriers.blocks import CSV_ROW
from triage.analysis.lines.carriers.remnants import without_entities

MARKER = b"[redacted]"
EARLIER = "already-redacted"  # The kind of a marker from an earlier cleaning, such as that of `triage upload`.
_LONGEST_RECORD_BYTES = 64 * 1024
_CONTEXT_BYTES = 200
_UNESCAPED = {"r": "\n", "n": "\n", '"': '"', "u2502": "│"}


class Secret(NamedTuple):
    start: int
    end: int
    kind: str


# Called with the text, and the start and end of the literal that it is listed under.
Detector = Callable[[bytes, int, int], Iterable[Secret]]

_PLACEHOLDER = re.compile(
    rb"(?:\[redacted\])+.{0,3}|none|null|nil|true|false|empty|unset|undefined|not[ _-]?set|n/a|yes|no|on|off|0|-?1"
    rb"|[\[<*_]*(?:redacted|masked|hidden|removed|filtered)[\]>*_]*|(?:\w{1,6}[_-])?(?:[x*.#_-]|\xe2\x80[\xa2\xa6])*"
    rb"|.{0,8}\*{3,}.{0,6}|(?:<|&lt;|\\+u003c).*|\$(?-i:[A-Z_][A-Z0-9_]*|[a-z_]+)|\$[{(].*|%\w+%|%s|%\(.*"
    rb"|\{\{.*|\{[\w.]*\}?|(?:hf_)?your[\w -]*|(?:~|\.{0,2})/[\w./-]*\.\w{2,5}"
    rb"|/(?:run|etc|var|home|root|mnt|opt|data|tmp)/\S*",
    re.IGNORECASE,
)


def is_placeholder(value: bytes) -> bool:
    """Null, already masked, a variable, or the path of the file that holds the secret."""
    return _PLACEHOLDER.fullmatch(value) is not None


def own_text(data: bytes, start: int, end: int) -> str:
    """The program's own text in the lines from `start` to `end`, with escaped line ends made real."""
    floor = max(0, start - _LONGEST_RECORD_BYTES)
    line_start = data.rfind(b"\n", floor, start) + 1 or floor
    if start - line_start > 2 * _CONTEXT_BYTES:  # Keep how the line opens, since that shows its carriers.
        opening = re.sub(rb"\\+\w{0,5}$", b"", data[line_start : line_start + _CONTEXT_BYTES])
        window = opening + b" " + data[start:end]
    else:
        window = data[line_start:end]
    text = window.decode(errors="ignore")
    text = re.sub(r"(?<= stdout | stderr )P ", "F ", text)  # Their seams are closed, so these records are whole.
    # These few lines lack what announces a page or a CSV field further up.
    text = without_entities(text)
    if not re.match(CSV_ROW, text) and re.search(rf'\n{CSV_ROW}|(?<![\\"])""[\w-]', text):
        text = f'1{"0" * 12},"{text}'
    text = "\n".join(line.text for line in peel(enumerate(text.split("\n"), 1)))
    text = re.sub(r"\\(?<!\\\\)\\*+([rn\"]|u2502)", lambda found: _UNESCAPED[found[1]], text)
    return "\n".join(bare for line in text.split("\n") if (bare := line.removeprefix("│ ").rstrip(" │")))


def end_of_lines(data: bytes, position: int, count: int) -> int:
    ceiling = min(len(data), position + 4096)
    for _ in range(count):
        if (position := data.find(b"\n", position + 1, ceiling)) < 0:
            return ceiling
    return position


def locate(values: Iterable[str], kind: str, data: bytes, start: int, end: int) -> Iterator[Secret]:
    """Find values from `own_text` in the carrier's text, one after the other."""
    for value in values:
        escaped = json.dumps(value)[1:-1]
        spellings = (
            value,
            escaped,
            json.dumps(escaped)[1:-1],
            escaped.replace("/", "\\/"),
            escaped.replace("&", "\\u0026").replace("<", "\\u003c").replace(">", "\\u003e"),
            value.replace('"', '""'),
            value.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;"),
        )
        for spelling in dict.fromkeys(spellings):
            # Not inside a longer word or a number: a short value could also be part of a carrier's time stamp.
            raw = spelling.encode()
            position = data.find(raw, start, end)
            while position > 0 and _is_inside_word(data, position, position + len(raw)):
                position = data.find(raw, position + 1, end)
            if position >= 0:
                start = position + len(raw)
                yield Secret(position, start, kind)
                break


def starts_word(data: bytes, start: int) -> bool:
    """Also after an escape or a colour code, which end in a letter or a digit."""
    if not data[start - 1 : start].isalnum():
        return True
    return re.search(rb"(?:\\[nrt]|\\u\w{4}|%\w\w|\[[\d;]*m|#01\d)\Z", data[max(0, start - 16) : start]) is not None


def _is_inside_word(data: bytes, start: int, end: int) -> bool:
    return end - start < 12 and (data[end : end + 1].isalnum() or not starts_word(data, start))
