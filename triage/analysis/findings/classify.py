"""What an error means: a cause, a wrapper around one, an echo of another process's, a signal."""

import re

from triage.analysis.catalog import Meaning, Sign, matching_signs
from triage.analysis.findings.categories import categorize
from triage.analysis.findings.finding import Error
from triage.analysis.findings.messages import telling_lines
from triage.analysis.lines.prefixes import Record

_ERRNO = (
    "Invalid argument|Permission denied|No such file or directory|Operation not permitted|No space left on device"
    "|command not found|Cannot allocate memory|Read-only file system|Too many open files|Address already in use"
)
SAYS_ERROR = re.compile(
    r"(?:\[?[\w./ -]{1,50}[:\]] ){0,2}\[?(?:[Ff]atal|[Ee]rror|ERROR|FATAL)\b[^:]{0,40}[:\]]|Value error, "
)
_SUGGESTS_ERROR = re.compile(
    rf"(?:[\w./ -]{{1,50}}: ){{0,2}}(?:[Ff]ailed to|[Cc]annot|[Uu]nable to|[Cc]ould not) |.{{1,200}}: (?i:{_ERRNO})$"
)
_ERROR_WORD = re.compile(r"\b(?:[Ff]ailed|[Ee]rror|[Ee]xception|ERROR|FAILED|[Ff]atal|denied)\b")
_PROSE = re.compile(r"\b(?:I|[Ww]e|[Mm]y|following|below)\b|[:?]$|^#")
_PYTHON_WARNING = re.compile(r"\S+:\d+: \w*Warning: |[Ww]arning: ")
_SIGNAL_NAMES = {
    "segmentation fault": "SEGV", "aborted": "ABRT", "bus error": "BUS", "illegal instruction": "ILL", "killed": "KILL",
    "floating point exception": "FPE", "floating-point exception": "FPE", "terminated": "TERM", "interrupt": "INT",
}  # fmt: skip
# Linux's numbers, whatever system this runs on.
_SIGNALS = {2: "INT", 4: "ILL", 6: "ABRT", 7: "BUS", 8: "FPE", 9: "KILL", 11: "SEGV", 15: "TERM"}
_SIGNAL_MEANINGS = {
    "INT": Meaning.STOP, "TERM": Meaning.STOP, "KILL": Meaning.KILL, "ABRT": Meaning.ECHO, "SEGV": Meaning.CRASH,
    "BUS": Meaning.CRASH, "ILL": Meaning.CRASH, "FPE": Meaning.CRASH,
}  # fmt: skip
_COMMAND_NOT_FOUND, _SHELL_SIGNAL_BASE = 127, 128
_MAX_WRAPPERS = 12  # Around one cause.
# Errors that a later exception tends to hide behind advice that does not apply.
_DEEP_CATEGORIES = {"gpu-fault", "gpu-memory", "host-memory", "driver", "hardware-support", "build", "storage"}
_DEEP_TEXT = re.compile(r"undefined symbol|cannot open shared object|CERTIFICATE_VERIFY_FAILED|not found \(required by")
# Raised for whatever went wrong while a model's configuration was fetched.
_CATCH_ALL = re.compile(r"Invalid repository ID or local directory|Can't load the configuration of")
_SLIPS = ("AttributeError", "TypeError", "NameError", "UnboundLocalError")

Hit = tuple[Sign, re.Match[str]]


def trouble_sign(hits: list[Hit], level: str | None, *, raised: bool = False) -> Hit | None:
    for sign, found in hits:
        if sign.meaning > Meaning.CAUSE:
            break
        is_muted = sign.loud and level in ("DEBUG", "INFO", "WARNING")
        if not is_muted and not (raised and sign.meaning in (Meaning.IGNORE, Meaning.HARMLESS, Meaning.CLUE)):
            return sign, found
    return None


def unsigned_meaning(record: Record, text: str) -> Meaning | None:
    """For a line that no sign knows."""
    if record.level in ("ERROR", "CRITICAL"):
        return Meaning.LOGGED
    if record.level == "WARNING" or ("arning: " in text and _PYTHON_WARNING.match(text)):
        return Meaning.WARNING
    if record.level is None and (SAYS_ERROR.match(text) or _SUGGESTS_ERROR.match(text)):
        return Meaning.LOGGED
    if record.level is not None or not _ERROR_WORD.search(text, 0, 200):
        return None
    return Meaning.LOGGED if record.site is not None else None if _PROSE.search(text) else Meaning.SUSPECT


def classify(error: Error, level: str | None) -> None:
    """Fill in the error's meaning, gist and category. Its `meaning` stays where no sign knows it."""
    error.gist = " ".join([error.lines[0][1], *(text for _, text in telling_lines(error))]).strip()
    text, raised = error.titled(error.gist), error.type is not None and bool(error.frames)
    for _ in range(_MAX_WRAPPERS):
        if not (hit := trouble_sign(matching_signs(text), level, raised=raised)):
            break
        error.sign, found = hit
        groups = found.groupdict()
        error.subject = groups.get("subject")
        error.meaning = error.sign.meaning
        error.fatal |= error.meaning in (Meaning.WRAPPER, Meaning.CRASH) or error.sign.kind == "native_crash"
        if error.meaning is Meaning.EXIT:
            _classify_exit(error, groups.get("code"), groups.get("signal"))
            return
        quoted = (groups.get("cause") or "").strip()
        if not quoted or len(quoted) >= len(text):
            break
        error.gist = text = quoted
        error.meaning, error.secondhand = Meaning.CAUSE, True
    if error.meaning is Meaning.REQUEST:
        error.category = "request"
    elif error.meaning not in (Meaning.WRAPPER, Meaning.HEADER, Meaning.HARMLESS, Meaning.STOP):
        error.category = (error.sign and error.sign.category) or categorize(error)


def _classify_exit(error: Error, code: str | None, named: str | None) -> None:
    if named and not named.isdigit():
        name = _SIGNAL_NAMES.get(named.lower(), named.removeprefix("SIG"))
    else:
        number = int((named or code or "1")[:6])
        is_signal = named is not None or number < 0 or number > _SHELL_SIGNAL_BASE
        name = _SIGNALS.get(abs(number) % _SHELL_SIGNAL_BASE, "") if is_signal else ""
        if number == 0:
            error.meaning = Meaning.HARMLESS
            return
        if number == _COMMAND_NOT_FOUND:
            error.category = "dependency"
    error.meaning = _SIGNAL_MEANINGS.get(name, Meaning.WRAPPER)
    error.fatal = error.meaning is not Meaning.STOP
    if name:
        error.gist = f"SIG{name}"
        error.category = categorize(error)


def most_telling(chain: list[Error]) -> Error:
    """The exception of a chain that says what went wrong."""
    causes = [error for error in chain if error.meaning in (Meaning.CAUSE, Meaning.REQUEST) and not error.secondhand]
    if stop := next((error for error in chain if error.meaning is Meaning.STOP), None):
        # Whatever was being handled when the signal came, or broke because of it, is no cause.
        return causes[0] if causes and causes[0].category in _DEEP_CATEGORIES and causes[0] is chain[0] else stop
    if not causes:
        weakness = (Meaning.CAUSE, Meaning.CRASH, Meaning.KILL, Meaning.TIMEOUT, Meaning.WRAPPER, Meaning.ECHO)
        return min(reversed(chain), key=lambda error: (*weakness, error.meaning).index(error.meaning))
    if deep := next((error for error in causes if _DEEP_TEXT.search(error.gist)), None):
        return deep
    if deep := next((error for error in causes if error.category in _DEEP_CATEGORIES), None):
        return [error for error in causes if error.category == deep.category][-1]
    if _CATCH_ALL.search(causes[-1].gist):
        causes = [error for error in causes[:-1] if error.category in ("auth", "network", "download")] or causes
    # A slip in an error handler hides the error that it handled.
    while (
        len(causes) > 1 and causes[-1].type in _SLIPS and not causes[-1].raised_from and not _is_deliberate(causes[-1])
    ):
        causes.pop()
    known = [error for error in causes if error.category not in ("unknown", "engine-bug")]
    return (known or causes)[-1]


def _is_deliberate(error: Error) -> bool:
    return bool(error.frames) and (error.frames[-1].code or "").startswith("raise ")
