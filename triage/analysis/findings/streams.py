"""What is under way on one stream: a traceback, and an error whose message may go on."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from triage.analysis.catalog import Meaning, profile_of
from triage.analysis.findings.errors import Error, Frame
from triage.analysis.findings.finding import Draft
from triage.analysis.findings.frames import RichBox
from triage.analysis.findings.messages import MAX_LINES, continues
from triage.analysis.lines.prefixes import RELAYING_LEVELS, Record
from triage.analysis.lines.syntax import CHAINED, Syntax
from triage.analysis.tables import FINDINGS

_MAX_STRAY_LINES, _MAX_FRAMES, _MAX_CHAIN = 12, 200, 12
_PYTEST = "E"  # Its prefix for an exception, whose frames have none.


class Pending(Struct):
    draft: Draft
    frames: list[Frame] = []  # Of the exception that is still to come.
    frame_site: str | None = None
    margin: str = "    "  # Of a frame's code. A whole paste may be indented.
    awaits_exception: bool = False
    raised_from: bool = False
    strays: int = 0
    box: RichBox | None = None


class Stream:
    def __init__(self, start: Callable[[Record, Meaning], Draft], finish: Callable[[Draft], None]) -> None:
        self._start, self._finish = start, finish
        self._trace: Pending | None = None
        self._single: Pending | None = None  # An error with no traceback.
        self.open: tuple[Pending, Record] | None = None  # Whose last message may go on, and its first line.
        self._grouped = False
        self._other_thread = False
        self.after_gap = False
        self.previous: Record | None = None
        self.previous_meaning: Meaning | None = None

    @property
    def takes_only_messages(self) -> bool:
        """A line that says nothing by itself can be part of no traceback here."""
        return not (self._grouped or (self._trace and self._trace.awaits_exception))

    def without_margin(self, text: str) -> str:
        """Python draws a margin around the tracebacks of an exception group."""
        if text[:1] not in ("|", "+"):
            self._grouped = self._grouped and not text
            return text
        self._grouped = self._grouped or bool(FINDINGS.GROUPED.match(text))
        return text[margin.end() :] if self._grouped and (margin := FINDINGS.GROUP_MARGIN.match(text)) else text

    def begin_traceback(self, record: Record, *, is_announced: bool = False) -> Pending:
        self._close_single()
        self.open = None
        if is_announced or not (self._trace and self._trace.awaits_exception and not self._trace.frames):
            self._close_trace()
            self._trace = Pending(self._start(record, Meaning.CAUSE))
        self._trace.awaits_exception, self._trace.frame_site, self._trace.box = True, record.site, None
        return self._trace

    def take_traceback_line(self, record: Record, line: Syntax) -> bool:
        text = line.text
        if line.frame:
            trace = self._awaiting(record)
            if len(trace.frames) >= _MAX_FRAMES:
                del trace.frames[_MAX_FRAMES // 2]
            trace.frames.append(Frame(*line.frame, record.number))
            trace.frame_site, trace.strays, trace.draft.end_line = record.site, 0, record.number
            trace.margin = " " * max(4, _indent(record) + 1)
            return True
        if text[0] in "│╰" and (text.startswith(("│ /", "│ ❱")) or (self._trace and self._trace.box)):
            self._take_box_row(record, text)
            return True
        if text.startswith(CHAINED):
            if self._trace and len(self._trace.draft.chain) >= _MAX_CHAIN:
                del self._trace.draft.chain[_MAX_CHAIN // 2]
            if not self._trace and self._single and self._single.draft.chain[0].type:
                self._trace, self._single = self._single, None  # The paste begins at the chain's first exception.
                self._trace.draft.chain[0].form = Meaning.CAUSE
            if self._trace:
                self._trace.awaits_exception, self._trace.raised_from, self.open = True, text[0] == "T", None
            return True
        return bool(self._trace and self._trace.awaits_exception and self._take_after_frame(self._trace, record, line))

    def _awaiting(self, record: Record) -> Pending:
        return self._trace if self._trace and self._trace.awaits_exception else self.begin_traceback(record)

    def _take_box_row(self, record: Record, text: str) -> None:
        trace = self._awaiting(record)
        trace.box = trace.box or RichBox()
        trace.box.take(text, record.number, trace.frames)
        trace.frame_site, trace.draft.end_line = record.site, record.number

    def _take_after_frame(self, trace: Pending, record: Record, line: Syntax) -> bool:
        # A paste may begin behind the prefix of its first frame.
        text, is_own = line.text, record.site == trace.frame_site or trace.draft.end_line == record.number - 1 == 1
        trace.frame_site = record.site if is_own else trace.frame_site
        if not is_own and record.site not in (None, _PYTEST):
            return False  # Another record, written in between.
        if trace.frames and not trace.frames[-1].function and (wrapped := FINDINGS.FUNCTION.fullmatch(text)):
            trace.frames[-1].function = wrapped[1]
            return True
        wants_code = bool(trace.frames) and trace.frames[-1].code is None and not trace.box and not trace.strays
        is_indented = record.text.startswith(trace.margin) and not self._grouped
        raised = line.exception_after_frames if trace.frames and not is_indented and not wants_code else line.exception
        if not raised and trace.frames and not record.text.startswith(" ") and not text.startswith("except"):
            raised = line.mentioned_exception  # Behind a prefix that nothing knows.
        if raised and not (is_indented and wants_code and not text.startswith(f"{raised.type}: ")):
            if trace.frames and record.level in RELAYING_LEVELS and not record.engine:
                # Python's logging prefixes only a record's first line, so a supervisor relays these one by one.
                trace.draft.record = replace(trace.draft.record, level=None, site=None)
            error = Error.of(raised, record.number)
            error.frames, error.raised_from = trace.frames, trace.raised_from
            trace.frames, trace.awaits_exception, trace.box, trace.strays = [], False, None, 0
            self._add(trace, error, record)
            return True
        if is_own and wants_code and not text.startswith("Error: "):
            trace.frames[-1].code = text[:300]
            return True
        if is_own and (is_indented or FINDINGS.CARETS.match(text)):
            return True
        trace.strays += 1
        if trace.strays > _MAX_STRAY_LINES:
            self._close_trace()
        return False

    def take_native_line(self, record: Record, line: Syntax) -> bool:
        """Native stacks list the innermost frame first."""
        if line.is_native_filler and (not line.hits or self._is_crashing):
            self._other_thread = line.text.startswith("Thread ") if "hread " in line.text[:15] else self._other_thread
            return True
        if not line.native_frame or (line.hits and line.hits[0][0].meaning is Meaning.STACK and not self._single):
            return False
        if self._single and not self._other_thread and len(frames := self._single.draft.chain[0].frames) < _MAX_FRAMES:
            frames.insert(0, Frame(*line.native_frame, record.number))
            self._single.draft.end_line = record.number
        return True

    @property
    def _is_crashing(self) -> bool:
        return bool(self._single and self._single.draft.meaning in (Meaning.EXIT, Meaning.CRASH, Meaning.CAUSE))

    def take_continuation(self, record: Record, text: str, *, own_error: bool) -> bool:
        if not self.open:
            return False
        pending, first = self.open
        error = pending.draft.chain[-1]
        if record.site is not None and record.site != first.site:
            self.open = None
            return False
        is_prefixed = profile_of(first.engine).prefix_on_each_line or (error.frames and pending.frame_site is not None)
        same_record = record.site is not None
        same_record &= record.number == first.number or bool(is_prefixed and record.level == first.level)
        indented = _indent(record) > _indent(first)
        # What a logging call prints indented, in the same second, is a listing.
        is_listed = indented and record.site and record.stamp == first.stamp
        how = {"indented": indented, "after_gap": self.after_gap, "same_record": same_record, "own_error": own_error}
        may_continue = same_record or record.site is None
        if (is_listed and not own_error) or (may_continue and continues(error, text, **how)):
            error.lines += [(record.number, text)] if len(error.lines) < MAX_LINES else []
            pending.draft.end_line = record.number
            self.name_rank(record)
            return True
        self.open = None
        return False

    def name_rank(self, record: Record) -> None:
        """TGI names the rank only at the end of a record."""
        pending = self.open[0] if self.open else None
        if pending and record.rank is not None and record.process and not pending.draft.tally.ranks:
            pending.draft.tally.ranks.add(record.rank)
            pending.draft.tally.processes = [record.process]

    def begin_error(self, record: Record, error: Error, meaning: Meaning) -> Draft:
        self._close_single()
        self._single, self._other_thread = Pending(self._start(record, meaning)), False
        self._add(self._single, error, record)
        return self._single.draft

    def _add(self, pending: Pending, error: Error, record: Record) -> None:
        pending.draft.chain.append(error)
        pending.draft.end_line = record.number
        self.open = pending, record
        self.name_rank(record)

    def has_draft_before(self, stretch: int) -> bool:
        return any(pending and pending.draft.stretch < stretch for pending in (self._trace, self._single))

    def close(self) -> None:
        self._close_trace()
        self._close_single()
        self.open = None

    def _close_trace(self) -> None:
        if trace := self._trace:
            self._trace = None
            if trace.frames and not trace.draft.chain:
                trace.draft.chain.append(Error.cut_off(trace.frames))
            if trace.draft.chain:
                self._finish(trace.draft)

    def _close_single(self) -> None:
        if single := self._single:
            self._single = None
            self._finish(single.draft)


def _indent(record: Record) -> int:
    return len(record.text) - len(record.text.lstrip())
