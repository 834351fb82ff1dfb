"""Chooses a run's outcome and root cause, by structure alone."""

import re
from dataclasses import dataclass, field

from triage.analysis.catalog import Meaning
from triage.analysis.diagnosis import Outcome
from triage.analysis.findings.classify import SAYS_ERROR
from triage.analysis.findings.finding import Finding
from triage.analysis.incident.fingerprint import says_the_same
from triage.analysis.incident.survival import NEARBY_RECORDS, Excuse, Survival
from triage.analysis.lines.times import seconds

# How much an error says about why; the lowest wins, and among equals the first.
_CAUSE, _QUOTED, _DESCRIBED, _CRASH, _HINT, _DESCRIBED_ECHO, _RAISED_WRAPPER, _WRAPPER, _ECHO, _ANNOUNCEMENT = range(10)
_TIERS = {
    Meaning.CAUSE: _CAUSE,
    Meaning.REQUEST: _CAUSE,
    Meaning.QUOTED: _QUOTED,
    Meaning.CRASH: _CRASH,
    Meaning.KILL: _HINT,
    Meaning.TIMEOUT: _HINT,
    Meaning.WRAPPER: _WRAPPER,
    Meaning.ECHO: _ECHO,
}
# After these lines the engine kills its own processes, so a SIGKILL says nothing about memory.
_KILLS_ITS_OWN = re.compile(r"(?i)sigquit|Got fatal signal|Initialization failed|hit an exception")
_AFTERMATH_CATEGORIES = ("unknown", "engine-bug", "network", "distributed")
_PROGRESS = (Meaning.START, Meaning.BOOT, Meaning.PHASE, Meaning.READY, Meaning.SERVED)
_SUSPECT_RECORDS = 30
_LAST_WORDS_RECORDS = 2  # A crash needs no earlier error, so only the lines right above it are suspected.
# Loading a large model is slow, so waiting for that gets more time.
_STUCK_SECONDS, _STUCK_LOAD_SECONDS, _STUCK_REPEATS = 115, 600, 60


@dataclass
class Verdict:
    outcome: Outcome
    root: Finding | None = None
    symptom_only: bool = False
    explained: list[Finding] = field(default_factory=list)  # The vaguer errors that the root gives the reason for.
    excuses: dict[Finding, Excuse] = field(default_factory=dict)


def judge(findings: list[Finding], *, last_order: float) -> Verdict:
    survival = Survival(findings)
    excuses = {error: excuse for error in survival.errors if (excuse := survival.excuse(error))}
    live = [error for error in survival.errors if error not in excuses]
    if not any(_proves_failure(error, last_order) for error in live):
        return _without_errors(findings, survival, excuses)
    root = _best(live)
    if _tier(root, live) >= _DESCRIBED_ECHO:
        root = _last_chance(excuses, survival, root) or _suspect(findings, survival.death or root) or root
    elif root.meaning is Meaning.CRASH and not root.frames:
        root = _suspect(findings, root, within=_LAST_WORDS_RECORDS) or root
    verdict = Verdict("failed", root, excuses=excuses)
    _dig(verdict, findings, live)
    return verdict


def _proves_failure(error: Finding, last_order: float) -> bool:
    if error.meaning is not Meaning.LOGGED:
        return True
    is_loud = error.record.level in ("ERROR", "CRITICAL") or bool(
        SAYS_ERROR.match(error.text) or (error.error and error.error.type)
    )
    is_last_word = last_order - error.last_order < NEARBY_RECORDS
    is_described = error.category != "unknown"
    return (is_loud and (is_last_word or is_described)) or (is_described and last_order - error.last_order < 3)


def _without_errors(findings: list[Finding], survival: Survival, excuses: dict[Finding, Excuse]) -> Verdict:
    progress = [finding for finding in findings if finding.meaning in _PROGRESS]
    last_progress = max((finding.last_order for finding in progress), default=-1)
    for waiting in findings:
        if waiting.meaning is Meaning.WAITING and waiting.last_order > last_progress and _is_stuck(waiting):
            return Verdict("failed", waiting, symptom_only=True, excuses=excuses)
    if survival.was_up:
        return Verdict("healthy", excuses=excuses)
    if survival.stop and (progress or survival.stop.frames):
        return Verdict("failed", survival.stop, symptom_only=True, excuses=excuses)
    return Verdict("inconclusive", excuses=excuses)


def _is_stuck(waiting: Finding) -> bool:
    if waiting.time and waiting.last_time:
        waited = seconds(waiting.last_time) - seconds(waiting.time)
        return waiting.count >= 3 and waited >= (_STUCK_LOAD_SECONDS if waiting.phase == "load" else _STUCK_SECONDS)
    return waiting.count >= _STUCK_REPEATS


def _tier(error: Finding, live: list[Finding]) -> int:
    if error.meaning is Meaning.LOGGED:
        death = next((other for other in live if other.fatal), None)
        if (
            death
            and not -NEARBY_RECORDS < death.order - error.last_order < NEARBY_RECORDS
            and error.order > death.order
        ):
            return _ECHO
        if error.category != "unknown":
            return _DESCRIBED
        return _ECHO if death and not 0 <= death.order - error.last_order < NEARBY_RECORDS else _HINT
    if error.meaning is Meaning.KILL and any(
        other.order < error.order and other.meaning is Meaning.WRAPPER and _KILLS_ITS_OWN.search(other.text)
        for other in live
    ):
        return _ECHO
    if error.meaning is Meaning.ECHO and error.category in ("distributed", "build"):
        return _DESCRIBED_ECHO
    if error.meaning is Meaning.WRAPPER and error.error:
        return _RAISED_WRAPPER if error.error.type else _ANNOUNCEMENT if error.text.endswith(":") else _WRAPPER
    return _TIERS[error.meaning]


def _best(live: list[Finding]) -> Finding:
    tiers = {error: _tier(error, live) for error in live}
    lowest = min(tiers.values())
    rivals = [error for error in live if tiers[error] == lowest]
    best = rivals[0]
    if lowest <= _CAUSE and all(rival.time and rival.ranks for rival in rivals):
        # The logs of several ranks may have been joined end to end.
        best = min(rivals, key=lambda rival: seconds(rival.time or ""))
    if best.category in _AFTERMATH_CATEGORIES and lowest < _CRASH:
        # What breaks after a process has crashed, or been killed, or hung, breaks because of that.
        earlier = (error for error in live if error.order < best.order and error.meaning is not Meaning.LOGGED)
        best = next((error for error in earlier if tiers[error] in (_CRASH, _HINT)), best)
    repeats = [error for error in live if says_the_same(best, error) and tiers[error] <= max(lowest, _QUOTED)]
    return min([best, *repeats], key=_weakness_as_evidence)


def _weakness_as_evidence(finding: Finding) -> tuple[bool, bool, bool]:
    error = finding.error
    return (not finding.frames, not error or error.secondhand, not error or error.type is None)


def _last_chance(excuses: dict[Finding, Excuse], survival: Survival, wrapper: Finding) -> Finding | None:
    """With only a wrapper left, an error just before the death was not survived after all."""
    near = [
        error
        for error in excuses
        if error.meaning in (Meaning.CAUSE, Meaning.REQUEST)
        and error.record.level not in ("DEBUG", "INFO", "WARNING")
        and excuses[error].role != "context"
        and (not survival.ready or error.last_order > survival.ready.order)
        and not (error.meaning is Meaning.REQUEST and survival.went_on_after(error))
        and abs(wrapper.order - error.last_order) < NEARBY_RECORDS
    ]
    return near[-1] if near else None


def _suspect(findings: list[Finding], death: Finding, within: int = _SUSPECT_RECORDS) -> Finding | None:
    """A line of some tool that no sign knows, just before the death, whose words name a kind of failure."""
    for finding in reversed(findings):
        if finding.order >= death.order:
            continue
        if death.order - finding.order > within or finding.meaning in _PROGRESS:
            break
        if finding.meaning is Meaning.SUSPECT and finding.category != "unknown":
            return finding
    return None


def _dig(verdict: Verdict, findings: list[Finding], live: list[Finding]) -> None:
    """Follow the lines that give the reason for the error: a compiler's, NCCL's, the kernel's."""
    root = verdict.root
    while root and (reason := _reason_for(root, findings, live, verdict.explained)):
        verdict.explained.append(root)
        root = reason
    if root:
        verdict.root = root
        verdict.excuses.pop(root, None)
        is_cut_off = root.error is not None and root.error.is_cut_off
        verdict.symptom_only = (
            is_cut_off
            or root.meaning in (Meaning.WRAPPER, Meaning.ECHO, Meaning.KILL)
            or (root.meaning is Meaning.CRASH and not root.frames)
        )


def _reason_for(root: Finding, findings: list[Finding], live: list[Finding], seen: list[Finding]) -> Finding | None:
    if not root.error:
        return None
    words = root.error.titled(root.error.message)
    for finding in findings:
        sign = finding.error.sign if finding.error else None
        if not sign or not sign.explains or finding is root or finding in seen:
            continue
        if root.error.sign and root.error.sign.explains == sign.explains:
            continue  # A compiler's later lines are not the reason for its first.
        if finding.meaning is not Meaning.CLUE and finding not in live:
            continue
        subject = finding.error.subject if finding.error else None
        if subject and subject.lower().replace("_", "") not in words.lower().replace("_", "")[:300]:
            continue
        # A failed CUDA start-up is reason enough for a death that shows none of its own.
        stands_in = sign.category == "driver" and root.meaning in (Meaning.WRAPPER, Meaning.ECHO)
        if stands_in or re.search(sign.explains, words):
            return finding
    return None
