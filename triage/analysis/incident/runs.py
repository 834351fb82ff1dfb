"""Splits a timeline into runs: one for each time that the server was started."""

from dataclasses import dataclass, field

from triage.analysis.catalog import Meaning
from triage.analysis.facts import Launch
from triage.analysis.findings.finding import Finding
from triage.analysis.incident.fingerprint import says_the_same

UP = (Meaning.READY, Meaning.HTTP_UP, Meaning.SERVED)
_PROGRESS = (Meaning.START, Meaning.BOOT, Meaning.PHASE, *UP)
_TELLING = (Meaning.CAUSE, Meaning.QUOTED, Meaning.CRASH)


@dataclass
class RawRun:
    findings: list[Finding] = field(default_factory=list)
    launches: list[tuple[str, Launch]] = field(default_factory=list)  # With their files.
    is_sequel: bool = False  # The same process went on after a death, so it has the settings of the run before.

    def has(self, *meanings: Meaning) -> bool:
        return any(finding.meaning in meanings for finding in self.findings)


def split_runs(timeline: list[Finding], launches: list[tuple[str, Launch]]) -> list[RawRun]:
    runs = [RawRun()]
    waiting = list(launches)
    state = _State()
    for finding in timeline:
        due = [
            (file, launch) for file, launch in waiting if file == finding.file and launch.line <= finding.record.number
        ]
        # A launch quoted inside a traceback or by a dying shell belongs to the run that it stands in.
        relaunched = any(launch.end_line < finding.record.number and launch.form != "python" for _, launch in due)
        if state.ends_before(finding) or (relaunched and (state.died or state.crashed or state.stopped)):
            runs.append(RawRun(is_sequel=not due and finding.meaning is not Meaning.START))
            state = _State()
        if due:
            runs[-1].launches += due
            waiting = [launch for launch in waiting if launch not in due]
        runs[-1].findings.append(finding)
        state.note(finding)
    runs[-1].launches += waiting
    return _without_echoes(runs)


@dataclass
class _State:
    starts: set[tuple[object, str, str]] = field(default_factory=set)
    up: bool = False
    died: bool = False
    crashed: bool = False  # An uncaught exception or a fatal line, with nothing to say that the process is gone.
    stopped: bool = False

    def note(self, finding: Finding) -> None:
        if finding.meaning is Meaning.START:
            self.starts.add(_start_key(finding))
        self.up |= finding.meaning in UP
        self.stopped |= finding.meaning is Meaning.STOP
        self.died |= finding.fatal and finding.meaning is not Meaning.HARMLESS
        if finding.meaning is Meaning.CAUSE and finding.record.level is None:
            self.crashed |= bool(finding.frames) or finding.category == "config"

    def ends_before(self, finding: Finding) -> bool:
        if finding.meaning is Meaning.START:
            return self.up or self.died or self.crashed or self.stopped or _start_key(finding) in self.starts
        if finding.meaning is Meaning.BOOT:
            return self.died or self.stopped
        return finding.meaning in (Meaning.READY, Meaning.HTTP_UP) and self.died


def _start_key(finding: Finding) -> tuple[object, str, str]:
    # Other nodes of one launch print their own start; a restart has a new pid, but the same container.
    return finding.sign, finding.file, finding.record.stream.partition("(")[0]


def _without_echoes(runs: list[RawRun]) -> list[RawRun]:
    """A run with no start of its own that adds nothing is the tail of the one before, or a reply that quotes it."""
    kept = runs[:1]
    for run in runs[1:]:
        errors = [finding for finding in run.findings if finding.meaning in _TELLING]
        earlier = [finding for finding in kept[-1].findings if finding.meaning in _TELLING]
        adds_nothing = all(any(says_the_same(one, other) for other in earlier) for one in errors)
        is_repeat = bool(errors) or run.has(Meaning.WRAPPER) or not run.has(*_PROGRESS)
        if adds_nothing and is_repeat and not run.has(Meaning.START, Meaning.PHASE, *UP):
            kept[-1].findings += run.findings
            kept[-1].launches += run.launches
        else:
            kept.append(run)
    return kept
