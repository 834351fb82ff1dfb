"""Takes off what only a whole file shows to be a carrier: a prefix that nothing knows, quotes, Markdown's marks."""

import re
from collections.abc import Callable
from functools import partial

from triage.analysis.lines.carriers import Peeler
from triage.analysis.lines.carriers.json_records import unescape
from triage.analysis.lines.prefixes import PrefixReader
from triage.analysis.tables import LINES, compile_any

_SAMPLE_BYTES, _SAMPLE_LINES, _SHARE, _FEWEST_LINES = 65536, 300, 0.8, 3


def learn_carrier(head: bytes) -> Callable[[bytes], bytes] | None:
    """What takes it off a batch, if nearly every line has it."""
    literal, sample = _of_bytes("LITERAL"), head[:_SAMPLE_BYTES]
    lines = [*filter(None, sample.split(b"\n", _SAMPLE_LINES)[:_SAMPLE_LINES])]
    least = max(_FEWEST_LINES, _SHARE * len(lines))
    if sum(map(bool, map(literal.match, lines))) >= least:
        return partial(literal.sub, _unquoted)
    if b"\\_" in sample and sample.count(b"\\_") > max(_FEWEST_LINES, _SHARE * sample.count(b"_")):
        return partial(_of_bytes("MARKDOWN_ESCAPE").sub, rb"\1")
    if len(lines) >= least and all(line.startswith(b"    ") for line in lines):
        return partial(_of_bytes("MARKDOWN_MARGIN").sub, b"")
    # The lead is what stands before something that only begins a line. A known carrier before it stays.
    first = LINES.FIRST_LEAD.search(b"\n".join(lines).decode(errors="ignore"))
    if not (first and (lead := first["lead"]) and (own := _unknown_part(lead))):
        return None
    pattern = re.compile(f"(?m)^({_general(lead.removesuffix(own))}){_general(own.rstrip())}[ \t]?".encode())
    is_usual = sum(map(bool, map(pattern.match, lines))) >= least
    return partial(pattern.sub, rb"\1" if lead != own else b"") if is_usual else None


def _of_bytes(name: str) -> re.Pattern[bytes]:
    return compile_any(LINES["patterns"][name].encode())


def _unquoted(literal: re.Match[bytes]) -> bytes:
    """It stays one line, so that the lines keep their numbers."""
    return unescape(literal["text"].decode(errors="ignore")).rstrip("\r\n").replace("\n", "\r").encode()


def _general(text: str) -> str:
    """A pattern for the same words with other numbers, levels and streams."""
    return f"(?:{LINES.VARYING.pattern})".join(map(re.escape, LINES.VARYING.split(text)))


def _unknown_part(lead: str) -> str | None:
    """What follows its carriers, unless log prefixes are all of that, or name an engine or a process."""
    for line in Peeler().take(0, f"{lead}.")[:1]:
        record = PrefixReader().read(line)
        if record.text != "." and not record.engine and record.stream == (line.source or ""):
            return own if lead.endswith(own := line.text[:-1]) else None
    return None
