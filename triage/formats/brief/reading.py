"""What we make of the log, in words that leave a reader free to disagree."""

from collections.abc import Iterator

from triage.analysis.diagnosis import Diagnosis, Fix
from triage.formats import wording
from triage.formats.brief.ranking import other_errors
from triage.formats.safety import one_line

_OTHER_ERRORS, _FIXES, _OTHER_RUNS = 5, 4, 3
_ROLES = {"consequence": "a consequence", "independent": "unrelated or survived"}


def reading_lines(diagnosis: Diagnosis) -> Iterator[str]:
    cause, phase = diagnosis.root_cause, wording.PHASES.get(diagnosis.phase or "", "")
    if cause:
        yield f"Failed {phase}".strip() + f". Likeliest cause, at {one_line(wording.cause_place(cause), 160)}:"
        yield f"  {one_line(wording.cause_text(cause), 160)}"
        yield wording.SYMPTOM_ONLY * cause.symptom_only
    else:
        yield f"{wording.headline(diagnosis)}. {f'Its last phase: {diagnosis.phase}.' if phase else ''}".strip()
    for event in other_errors(diagnosis)[:_OTHER_ERRORS]:
        where = event.line if cause and cause.file == event.file else f"{one_line(event.file, 60)}:{event.line}"
        times = f", {event.count} times" if event.count > 1 else ""
        yield f"Line {where}{times}, taken as {_ROLES[event.role]}: {one_line(event.summary, 90)}"
    yield from _other_runs(diagnosis)
    yield from _known_issue(diagnosis)
    for warning in diagnosis.warnings[:3]:
        yield f"Also noticed: {one_line(warning.title, 140)}"
    yield from (one_line(note, 160) for note in wording.notes(diagnosis)[-2:])


def _other_runs(diagnosis: Diagnosis) -> Iterator[str]:
    if len(diagnosis.runs) < 2:
        return
    failed = sum(run.outcome == "failed" for run in diagnosis.runs)
    yield f"This is launch {diagnosis.deciding_run + 1} of {len(diagnosis.runs)} in the log; {failed} failed."
    unlike = {(run.outcome, run.fingerprint): run for run in diagnosis.runs}
    unlike.pop((diagnosis.outcome, diagnosis.fingerprint), None)
    for run in list(unlike.values())[-_OTHER_RUNS:]:
        cause = f": {one_line(wording.cause_text(run.root_cause), 160)}" if run.root_cause else ""
        yield f"The launch at line {run.line}: {run.outcome}{cause}"


def _known_issue(diagnosis: Diagnosis) -> Iterator[str]:
    if not diagnosis.root_cause:
        return
    if match := wording.specific_match(diagnosis):
        yield f'Matches the known issue "{one_line(match.title, 140)}": {one_line(match.explanation, 450)}'
        yield "Its fixes, written for that error in general; this log may point to a better one:" * bool(match.fixes)
        yield from (f"- {_fix(fix)}" for fix in match.fixes[:_FIXES])
    elif match := wording.explaining_match(diagnosis):
        # Stock advice, given at length, would draw a reader away from what is particular to this log.
        changes = "; ".join(one_line(fix.change, 70) for fix in match.fixes[:_FIXES] if fix.change)
        yield (
            f'Only a general rule matches ("{one_line(match.title, 140)}"), so work from the log.'
            + f" Its stock suggestions, which may not fit: {changes}" * bool(changes)
        )
    else:
        yield wording.NO_RULE


def _fix(fix: Fix) -> str:
    change = f" [{one_line(fix.change, 140)}]" if fix.change else ""
    source = f": {one_line(fix.source)}" if fix.status != "untested" and len(fix.source) < 90 else ""
    return f"{one_line(fix.text, 260)}{change} ({fix.status}{source})"
