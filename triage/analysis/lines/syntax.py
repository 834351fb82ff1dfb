"""What a line without its prefixes looks like: a stack frame, an exception, an error in words, or a known sign."""

import re
from functools import cached_property
from typing import NamedTuple

from triage.analysis.catalog import Hit, Meaning, sign_index
from triage.analysis.tables import LINES

TRACEBACK = "Traceback (most recent call last)"
CHAINED = ("During handling of the above", "The above exception was the direct")
QUIET_LEVELS, LOUD_LEVELS = ("DEBUG", "INFO", "WARNING"), ("ERROR", "CRITICAL")

ANCHORS = (TRACEBACK, *CHAINED, *LINES["patterns"]["ENDING"].split("|"), *(words[1:] for words in LINES["errnos"]))
_ENDS = tuple(f": {words.lower()}" for words in LINES["errnos"])
_MENTION_CHARS, _REMEMBERED_BYTES = 400, 24 * 1024**2


class Place(NamedTuple):
    path: str
    line_number: int | None
    function: str


class Raised(NamedTuple):
    type: str
    message: str
    begins_below: bool  # Its line is just "Type:".


class Syntax:
    """Each question is answered once for a text, since logs repeat themselves."""

    def __init__(self, text: str) -> None:
        self.text = text
        may_be_frame = "File " in text[:8] or '.py", l' in text or ": in " in text
        self.frame = _first_place("python_frames", text) if may_be_frame else None
        self.candidates: list[Hit] = []  # The signs that fit, or would with another `number`.
        self.hits: list[Hit] = []
        self.may_have_a_sign_by_its_digits = False  # Another line of its shape would fit one that this line misses.
        for sign in () if self.frame else sign_index().candidates(text):
            if found := sign.regex.search(text):
                self.candidates.append((sign, found))
                self.hits += [(sign, found)] if not sign.number or sign.takes(found["number"]) else []
            elif not sign.routine and sign.with_any_digits and sign.with_any_digits.search(text):
                self.may_have_a_sign_by_its_digits = True
        self.exception = _raised(LINES.EXCEPTION.match(text))
        may_be_native = not self.frame and LINES.MAY_BE_NATIVE.match(text)
        self.native_frame = _first_place("native_frames", text) if may_be_native else None
        self.is_native_filler = bool(LINES.NATIVE_FILLER.match(text))

    @cached_property
    def exception_after_frames(self) -> Raised | None:
        """There, any class name will do."""
        is_setting = any(sign.meaning is Meaning.SETTING for sign, _ in self.hits)
        return self.exception or (None if is_setting else _raised(LINES.ANY_CLASS.match(self.text)))

    @cached_property
    def mentioned_exception(self) -> Raised | None:
        """One inside a sentence, behind a prefix that nothing knows, or without its type."""
        if "Error: " not in self.text and "Exception: " not in self.text:
            bare = LINES.WITHOUT_TYPE.match(self.text)
            return Raised(bare.lastgroup, bare[bare.lastgroup], False) if bare and bare.lastgroup else None
        found = LINES.MENTIONED.search(self.text, 0, _MENTION_CHARS)
        return _raised(LINES.EXCEPTION.match(self.text[found.start() :].rstrip("`*"))) if found else None

    def trouble(self, level: str | None, *, raised: bool = False) -> Hit | None:
        for sign, found in self.hits:
            if not sign.meaning.is_trouble:
                return None
            is_muted = sign.loud and level in QUIET_LEVELS
            if not is_muted and not (raised and sign.meaning in (Meaning.IGNORE, Meaning.HARMLESS, Meaning.CLUE)):
                return sign, found
        return None

    def unsigned_meaning(self, level: str | None, *, has_prefix: bool) -> Meaning | None:
        """For a line that no sign knows."""
        if level in LOUD_LEVELS:
            return Meaning.LOGGED if LINES.IS_NO_ROW.match(self.text) else None
        if level == "WARNING" or ("arning: " in self.text and LINES.PYTHON_WARNING.match(self.text)):
            return Meaning.WARNING
        return None if level else self.meaning_of_words[has_prefix]

    @cached_property
    def meaning_of_words(self) -> tuple[Meaning | None, Meaning | None]:
        """Without a log prefix, and with one."""
        is_error = LINES.SUGGESTS_ERROR.match(self.text) or self.text.lower().endswith(_ENDS)
        if not is_error and not LINES.ERROR_WORD.search(self.text, 0, 200):
            return None, None
        if LINES.GOES_ON.search(self.text):
            return Meaning.WARNING, Meaning.WARNING
        if is_error:
            return Meaning.LOGGED, Meaning.LOGGED
        return None if LINES.PROSE.search(self.text) else Meaning.SUSPECT, Meaning.LOGGED


class _Remembered(dict[str, Syntax]):
    size = 0

    def __missing__(self, text: str) -> Syntax:
        self.size += len(text) + 1000
        if self.size > _REMEMBERED_BYTES:
            self.clear()
            self.size = 0
        return self.setdefault(text, Syntax(text))


syntax_of = _Remembered().__getitem__


def closes_its_brackets(text: str, opened: int = 0) -> bool:
    return text.endswith((")", "}")) and sum(map(text.count, ")}")) >= opened + sum(map(text.count, "({")) > 0


def place_of(found: re.Match[str]) -> Place:
    number = found.groupdict().get("number")
    return Place(found["path"][:500], int(number) if number else None, (found["function"] or "")[:200])


def _first_place(shapes: str, text: str) -> Place | None:
    return next((place_of(found) for shape in LINES.each(shapes) if (found := shape.match(text))), None)


def _raised(found: re.Match[str] | None) -> Raised | None:
    if not found:
        return None
    message = found["message"] or (found["shown"] or "").strip("()\"'")
    return Raised(found["type"], message.strip(), found["message"] == "")
