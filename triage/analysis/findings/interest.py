"""Whether a line, seen alone, could become a finding, and how much of its surroundings that needs."""

import re
from collections import Counter
from collections.abc import Hashable
from enum import IntEnum
from typing import NamedTuple

from triage.analysis.catalog import Meaning, matching_signs
from triage.analysis.findings.categories import categorize
from triage.analysis.findings.classify import Hit, trouble_sign, unsigned_meaning
from triage.analysis.findings.finding import Error
from triage.analysis.findings.frames import python_frame
from triage.analysis.findings.messages import exception_line
from triage.analysis.launch import ANCHORS as LAUNCH_ANCHORS
from triage.analysis.lines import read_records
from triage.analysis.lines.prefixes import PrefixReader, Record
from triage.analysis.lines.reflow import is_prompt

# What the extractors find without a sign: tracebacks, and lines that look like errors or warnings.
GENERAL_ANCHORS = (
    "Traceback", 'File "', "rror", "ERROR", "xception", "WARN", "arning", "FATAL", "CRITICAL", "atal", "ailed", "│ /",
    "annot ", "nable to", "ould not", "denied", "No such", "Invalid ", "not found", "not permitted", "No space",
    "\nE0", "\nE1", "\nF0", "\nF1", "[E", " E ", "Interrupt", "OutOfResources",
)  # fmt: skip
MAX_SHAPES = 20_000
_TURNS = (Meaning.START, Meaning.BOOT, Meaning.STOP, Meaning.EXIT)
_READY = (Meaning.READY, Meaning.HTTP_UP)
_MINOR = (Meaning.HARMLESS, Meaning.WARNING, Meaning.CLUE, Meaning.REQUEST)
_IDS = b"0123456789abcdef"
_KEPT_BYTES = 600  # Keeping every longer line would fill the memory with prompts that never come again.
_OPENING_WORDS = 3
_AGREEING = 30
# A word with a digit in it or alone in quotes, and the rest of an address.
_VARYING = re.compile(r"(?<![\w-])[A-Za-z_-]*+\d[\w-]*+|'[^\s']*+'|://\S++")


class Interest(IntEnum):
    NONE = 0
    LINE = 1
    BLOCK = 2  # Part of something longer: a traceback, a dump, a command.
    SOFT_TURN = 3  # A turn, unless it only says again what nothing has put in doubt: a readiness line.
    TURN = 4  # A run starts or ends, so what repeats after it is news again.


class Verdict(NamedTuple):
    interest: Interest
    family: Hashable = None  # The same for lines from one place that mean the same, whatever they go on to name.
    opening: str = ""  # The first words.


_NOTHING = Verdict(Interest.NONE)


def shape_of(line: bytes) -> bytes:
    """The same for lines that differ only in numbers and hexadecimal ids."""
    return line.translate(None, _IDS)


class Judge:
    """Judging a line costs as much as reading it, so verdicts are remembered."""

    def __init__(self) -> None:
        self.of_shape: dict[bytes, Verdict] = {}
        self._of_outline: dict[str, Verdict] = {}
        self._agreeing: Counter[tuple[str, Verdict]] = Counter()

    def judge(self, line: bytes, shape: bytes) -> Verdict:
        text = line.decode(errors="replace").rstrip("\n")
        if is_prompt(text):
            return _NOTHING
        outline = _VARYING.sub("", text)
        if verdict := self._of_outline.get(outline):
            return verdict
        if len(self.of_shape) + len(self._agreeing) >= MAX_SHAPES:
            for memory in (self.of_shape, self._of_outline, self._agreeing):
                memory.clear()
        records = read_records([(1, text)], PrefixReader(), whole=False)
        verdict = max(map(_verdict_on, records), key=lambda verdict: verdict.interest, default=_NOTHING)
        if verdict.interest or len(shape) < _KEPT_BYTES:
            self.of_shape[shape] = verdict
            # What an outline leaves out could matter, so it is trusted only once many lines have shown otherwise.
            self._agreeing[outline, verdict] += 1
            if self._agreeing[outline, verdict] >= _AGREEING:
                self._of_outline[outline] = verdict
        return verdict


def _verdict_on(record: Record) -> Verdict:
    text = record.text.strip().lstrip("|+ ")
    hits = matching_signs(text)
    if not (interest := _interest_in(record, text, hits)):
        return _NOTHING
    if frame := python_frame(text, 0):
        return Verdict(interest, (frame.path, frame.function))
    error = exception_line(text, 0) or Error(None, [(0, text)])
    error.gist = error.message
    category = None if record.level == "WARNING" else categorize(error)
    family = (interest, record.level, record.site, error.type, category, *(sign for sign, _ in hits))
    return Verdict(interest, family, " ".join(_VARYING.sub("", text[:300]).split()[:_OPENING_WORDS]))


def _interest_in(record: Record, text: str, hits: list[Hit]) -> Interest:
    trouble = trouble_sign(hits, record.level)
    if trouble and trouble[0].meaning is Meaning.IGNORE:
        return Interest.NONE
    meanings = [sign.meaning for sign, _ in hits if not sign.routine and sign.meaning is not Meaning.MENTION]
    if any(meaning in _TURNS for meaning in meanings):
        return Interest.TURN
    if any(meaning in _READY for meaning in meanings):
        return Interest.SOFT_TURN
    if "Traceback (" in text or text.startswith("│ /") or python_frame(text, 0) or exception_line(text, 0):
        return Interest.BLOCK
    if Meaning.DUMP in meanings or (trouble and trouble[0].meaning not in _MINOR):
        return Interest.BLOCK
    if any(anchor in text for anchor in LAUNCH_ANCHORS):
        return Interest.SOFT_TURN
    goes_on = record.site is not None and record.text.startswith("    ")  # Source code under a frame.
    return Interest.LINE if meanings or (not goes_on and unsigned_meaning(record, text)) else Interest.NONE
