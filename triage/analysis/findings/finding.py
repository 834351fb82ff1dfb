"""A finding is an event before it has a role."""

from dataclasses import dataclass, field
from typing import Any

from triage.analysis.catalog import Meaning, Sign
from triage.analysis.diagnosis import Category, Location, Phase
from triage.analysis.lines.prefixes import Record

MAX_PROCESSES = 1024


@dataclass(slots=True)
class Frame:
    path: str
    line_number: int | None
    function: str
    line: int  # Of the log.
    code: str | None = None


@dataclass(slots=True, eq=False)
class Error:
    """One exception, or one error line, with the lines that continue it."""

    type: str | None
    lines: list[tuple[int, str]]
    frames: list[Frame] = field(default_factory=list)  # Innermost last.
    raised_from: bool = False  # `raise ... from`, rather than raised while another was being handled.
    begins_below: bool = False  # Its line is just "Type:".
    native: bool = False  # An uncaught C++ exception.
    is_cut_off: bool = False  # Frames without their exception; `lines` holds the last frame.
    # Set once all its lines are in.
    meaning: Meaning = Meaning.CAUSE
    sign: Sign | None = None
    gist: str = ""  # The words that say what went wrong, without a wrapper's.
    subject: str | None = None
    category: Category = "unknown"
    fatal: bool = False  # A process died.
    secondhand: bool = False  # Quoted by a wrapper.

    @property
    def line(self) -> int:
        return self.lines[0][0]

    @property
    def message(self) -> str:
        return "\n".join(text for _, text in self.lines if text)

    def titled(self, message: str) -> str:
        return f"{self.type}: {message}".removesuffix(": ") if self.type else message


@dataclass(slots=True, eq=False)
class Finding:
    meaning: Meaning
    file: str
    record: Record  # Its first line.
    order: float  # Its place among the incident's records.
    end_line: int
    time: str | None = None  # Its own stamp, or the last one before it.
    sign: Sign | None = None
    chain: list[Error] = field(default_factory=list)  # In printed order.
    error: Error | None = None  # The one of the chain that says most.
    values: dict[str, Any] = field(default_factory=dict)  # By "args.port", "backend.attention", ...
    value_lines: dict[str, int] = field(default_factory=dict)
    fatal: bool = False
    # Repeats fold into their first.
    count: int = 1
    last_order: float = 0
    last_time: str | None = None
    processes: list[str] = field(default_factory=list)
    ranks: set[int] = field(default_factory=set)

    @property
    def text(self) -> str:
        return self.error.titled(self.error.lines[0][1]) if self.error else self.record.text.strip()

    @property
    def at(self) -> Location:
        return Location(self.file, self.error.line if self.error else self.record.number)

    @property
    def category(self) -> Category:
        return self.error.category if self.error else "unknown"

    @property
    def frames(self) -> list[Frame]:
        return self.error.frames if self.error else []

    @property
    def phase(self) -> Phase | None:
        if self.meaning in (Meaning.READY, Meaning.SERVED):
            return "serving"
        return self.sign.phase if self.sign else None

    def absorb(self, repeat: "Finding") -> None:
        self.count += repeat.count
        self.fatal |= repeat.fatal
        if repeat.last_order > self.last_order:
            self.last_order, self.last_time = repeat.last_order, repeat.last_time
        if len(self.processes) < MAX_PROCESSES:
            self.processes += [process for process in repeat.processes if process not in self.processes]
            self.ranks |= repeat.ranks
