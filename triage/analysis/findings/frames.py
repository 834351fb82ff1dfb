"""The shapes of a stack frame: Python's, Rich's, faulthandler's, and those of C++, Rust and Go."""

import re

from triage.analysis.findings.finding import Frame

_PYTHON = re.compile(r"(?:> )?File \"?(?P<path>[^\"]*?)\"?, line (?P<number>\d{1,9})(?:, in ?(?P<function>\S*)|$)")
_IPYTHON = re.compile(r"File (?P<path>[/~]\S+):(?P<number>\d{1,9}), in (?P<function>[\w.<>]+)")
_RICH = re.compile(r"(?P<path>[/<A-Z]\S*):(?P<number>\d{1,9}) ?in ?(?P<function>[\w<>.]+)$")
_RICH_CODE = re.compile(r"❱ +\d+ [ │]*(?P<code>.*)")
_NATIVE = (
    # faulthandler; two ranks that crash together write each word twice.
    re.compile(r"(?:File +)+\"+(?P<path>[^\"]*)\"+(?:, line )+(?P<number>\d{1,9})\d*(?: +in)+ *(?P<function>\S*)"),
    re.compile(r"frame #\d+: (?P<function>.{1,200}?)(?:\(.*)? \+ 0x\w+ \(0x\w+ in (?P<path>[^)]+)\)"),
    re.compile(r"\d+ +0x[0-9a-f]{8,} +(?P<function>[\w:?]+)\(\) +(?P<path>\S+)"),
    re.compile(r"(?:#?\d+:? +|@ +|\[ *\d+\] +)(?:0x[0-9a-f]{8,}|/\S+\()(?: in)? *(?P<function>[\w:]*)(?P<path>)"),
    re.compile(r"\d+: +(?P<function>[\w<>]+::\S+)(?P<path>)"),
    re.compile(r"(?P<path>/\S+\.(?:go|s)):(?P<number>\d{1,9})(?P<function>)(?: \+0x|$)"),
)
NATIVE_FILLER = re.compile(
    r"(?:Current t|T)hread 0x|\(most recent call first\)|Exception raised from "
    r"|<omitting python frames>|<no Python frame>"
    r"|Extension modules: |={3,} backtrace|stack backtrace:|goroutine \d+ |PC[=:]|signal arrived during|note: run with "
    r"|Stack \(most recent call first\)"
)
LIBRARY = re.compile(r"[/\\](?:site|dist)-packages[/\\]|[/\\][Ll]ib(?:64)?[/\\]|^<|^$|\.pyx$|\.so\b")


def python_frame(text: str, line: int) -> Frame | None:
    if "File " not in text[:8]:
        return None
    return _frame(_PYTHON.match(text) or _IPYTHON.match(text), line)


def native_frame(text: str, line: int) -> Frame | None:
    return next((_frame(found, line) for shape in _NATIVE if (found := shape.match(text))), None)


class RichBox:
    """The frames inside Rich's box, which wraps a long path over several rows."""

    def __init__(self) -> None:
        self._rows = ""
        self._first_line = 0

    def take(self, text: str, line: int, frames: list[Frame]) -> None:
        row = text.strip("│ ")
        if code := _RICH_CODE.match(row):
            if frames:
                frames[-1].code = code["code"]
        elif row and (self._rows or (row[0] in "/<" and not text.startswith("│ │"))):
            self._first_line = self._first_line if self._rows else line
            self._rows = (self._rows + row)[-1000:]
        elif self._rows:
            if frame := _frame(_RICH.match(self._rows), self._first_line):
                frames.append(frame)
            self._rows = ""


def _frame(found: re.Match[str] | None, line: int) -> Frame | None:
    if not found:
        return None
    number = found.groupdict().get("number")
    return Frame(found["path"][:500], int(number) if number else None, (found["function"] or "")[:200], line)
