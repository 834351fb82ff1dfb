"""Which errors the server got past. Those cannot be the root cause."""

import re
from dataclasses import dataclass

from triage.analysis.catalog import Meaning
from triage.analysis.diagnosis import Role
from triage.analysis.findings.finding import Finding
from triage.analysis.incident.phases import PHASES
from triage.analysis.lines.times import seconds

ERRORS = (
    Meaning.CAUSE, Meaning.QUOTED, Meaning.LOGGED, Meaning.CRASH, Meaning.KILL, Meaning.TIMEOUT, Meaning.ECHO,
    Meaning.WRAPPER, Meaning.REQUEST,
)  # fmt: skip
NEARBY_RECORDS = 150
_DEVICE_FAULTS = ("gpu-memory", "gpu-fault")
_REQUEST_HANDLER = re.compile(r"/(?:starlette|fastapi|uvicorn)/|/openai/(?:\w+/)?serving\w*\.py")
_TEST_CODE = re.compile(r"/tests?/|/test_\w+\.py$|/(?:unittest|_pytest)/")
_SIDE_JOB = re.compile(r"/bin/(?:huggingface-cli|hf|pip3?|conda|wandb)$|/usage_lib\.py$")
_ENTRY_FUNCTIONS = ("<module>", "", "_run_module_as_main", "_bootstrap", "_bootstrap_inner")
_STOP_SECONDS, _RETRY_RECORDS = 5, 5


@dataclass(frozen=True)
class Excuse:
    role: Role
    reason: str


class Survival:
    def __init__(self, findings: list[Finding]) -> None:
        self._findings = findings
        self.errors = [finding for finding in findings if finding.meaning in ERRORS]
        self.ready = self._last(Meaning.READY)
        self.death = next((error for error in self.errors if error.fatal), None)
        self._start = next((finding for finding in findings if finding.meaning is Meaning.START), None)
        self._rejected = self._last(Meaning.REJECTED)
        # Streams that were under way still answer 200 after the engine has died.
        served = [finding for finding in findings if finding.meaning is Meaning.SERVED]
        self._served = max(
            (one.last_order for one in served if not self.death or one.order < self.death.order), default=-1
        )
        self.was_up = bool(self.ready or served or self._rejected or self._last(Meaning.ALIVE))
        self.stop = next((one for one in findings if one.meaning is Meaning.STOP or self._is_planned_end(one)), None)
        self._retries = [one for one in findings if one.meaning is Meaning.FALLBACK and "retrying" in one.text]
        self._advances = _advances(findings)

    def _last(self, meaning: Meaning) -> Finding | None:
        return next((finding for finding in reversed(self._findings) if finding.meaning is meaning), None)

    def _is_planned_end(self, finding: Finding) -> bool:
        return self.was_up and bool(finding.error and finding.error.sign and finding.error.sign.planned)

    def went_on_after(self, error: Finding) -> bool:
        return max(self._served, self._rejected.last_order if self._rejected else -1) > error.last_order

    def excuse(self, error: Finding) -> Excuse | None:
        sign = error.error.sign if error.error else None
        if self._is_planned_end(error):
            return Excuse("independent", "The server ran until the time limit that it was given.")
        if (
            sign
            and sign.until
            and any(sign.until in one.text for one in self._findings if one.order > error.last_order)
        ):
            return Excuse("harmless", "A later line shows that it was resolved.")
        if sign and sign.outside:
            return None
        if self._start and error.order < self._start.order and not error.frames:
            return Excuse("context", "It stands before the launch, so it is no line of this run.")
        if self.ready and error.last_order < self.ready.order:
            if any(0 < retry.order - error.last_order <= _RETRY_RECORDS for retry in self._retries):
                return Excuse("harmless", "The engine tried again another way, and became ready.")
            return Excuse("independent", "The server became ready after it.")
        if self._is_shutdown_noise(error):
            return Excuse("harmless", "The server had been asked to stop.")
        if error.meaning is Meaning.REQUEST and not is_uncaught(error):
            return Excuse("harmless", "One request was rejected for its content.")
        return None if error.fatal else self._got_past(error)

    def _is_shutdown_noise(self, error: Finding) -> bool:
        # A worker's SIGTERM, with nothing before it to show a running server, may as well be a clean-up.
        if not self.stop or not (self.was_up or self._advances or self.stop.frames) or self._was_dying(self.stop):
            return False
        if error.order > self.stop.order:
            return (
                self.was_up
                or error.meaning not in (Meaning.CAUSE, Meaning.CRASH)
                or error.category in ("unknown", "engine-bug")
            )
        # The signal reaches all processes at once, and the one that logs it need not be the first to write.
        return self.was_up and _is_vague(error) and _just_before(error, self.stop)

    def _was_dying(self, stop: Finding) -> bool:
        return any(
            error.order < stop.order
            and error.fatal
            and not (_is_vague(error) and self.was_up and _just_before(error, stop))
            for error in self.errors
        ) or any(
            error.meaning is Meaning.CAUSE
            and self._served < error.last_order
            and error.order < stop.order
            and self.death
            for error in self.errors
            if not self.ready or error.last_order > self.ready.order
        )

    def _got_past(self, error: Finding) -> Excuse | None:
        if self._was_caught(error):
            return Excuse("independent", "The program caught it and went on.")
        if self._is_side_job(error):
            return Excuse("independent", "It comes from another command than the server.")
        is_device_fault = error.category in _DEVICE_FAULTS and (
            error.meaning is not Meaning.LOGGED or error.record.level in ("ERROR", "CRITICAL")
        )
        if self.was_up and is_device_fault and (self.ready or self._served < error.last_order):
            return None
        if error.last_order < self._served:
            return Excuse("independent", "The server answered requests after it.")
        if self.was_up and not self.death and (excuse := self._only_one_request(error)):
            return excuse
        if not is_uncaught(error) and any(_moved_on(error, advance) for advance in self._advances):
            return Excuse("independent", "The launch went on to its next phase after it.")
        return None

    def _was_caught(self, error: Finding) -> bool:
        if error.record.level not in ("DEBUG", "INFO", "WARNING") or is_uncaught(error):
            return False
        if not (error.error and error.error.type):
            return False
        # With no prefix of its own it has the level of the line before it, which may stand there by chance.
        return error.record.site is not None or bool(self._causes_after(error)) or (self.was_up and not self.death)

    def _causes_after(self, error: Finding) -> list[Finding]:
        return [other for other in self.errors if other.order > error.last_order and other.meaning is Meaning.CAUSE]

    def _only_one_request(self, error: Finding) -> Excuse | None:
        in_handler = any(_REQUEST_HANDLER.search(frame.path) for one in error.chain for frame in one.frames)
        if in_handler and self._rejected and self._rejected.last_order > error.last_order:
            return Excuse("harmless", "One request was rejected for its content.")
        if error.frames and _TEST_CODE.search(error.frames[-1].path):
            return Excuse("independent", "It comes from a test that runs beside the server.")
        is_mild = error.meaning is Meaning.ECHO or (error.meaning is Meaning.LOGGED and not _is_final_word(error))
        if is_mild or (in_handler and self.stop):
            return Excuse("independent", "Nothing shows that the server went down with it.")
        return None

    def _is_side_job(self, error: Finding) -> bool:
        """A login or a build step that fails while the script goes on to start the server."""
        if not error.frames:
            return False
        if any(frame.path.endswith("/usage_lib.py") for frame in error.frames):
            return True
        return bool(_SIDE_JOB.search(error.frames[0].path)) and any(
            other.frames and other.frames[0].path != error.frames[0].path for other in self._causes_after(error)
        )


def is_uncaught(error: Finding) -> bool:
    """Printed by the interpreter as the process ended, not by a logger."""
    frames = error.chain[-1].frames if error.chain else []
    return error.record.site is None and bool(frames) and frames[0].function in _ENTRY_FUNCTIONS


def _is_vague(error: Finding) -> bool:
    return error.meaning in (Meaning.WRAPPER, Meaning.ECHO)


def _is_final_word(error: Finding) -> bool:
    """Go and Rust programs print `Error: ...` as they exit."""
    return error.record.site is None and error.text.startswith("Error: ")


def _just_before(error: Finding, stop: Finding) -> bool:
    if error.error and error.error.sign and error.error.sign.engine in ("tgi", "torchrun"):
        return False  # These two stop their other processes with SIGTERM after a crash.
    if stop.error and stop.error.gist == "SIGTERM" and not stop.text.startswith(("Subprocess", "crashed")):
        return False  # An exit code of -15 may be the parent's own clean-up.
    if error.time and stop.time and seconds(stop.time) - seconds(error.time) > _STOP_SECONDS:
        return False
    return stop.order - error.order < NEARBY_RECORDS


def _advances(findings: list[Finding]) -> list[Finding]:
    """The findings at which a process enters a later phase."""
    reached: dict[str | None, int] = {}
    advances = []
    for finding in findings:
        if finding.phase and finding.meaning in (Meaning.PHASE, Meaning.START):
            step = PHASES.index(finding.phase)
            if step > reached.get(finding.record.process, -1):
                reached[finding.record.process] = step
                advances.append(finding)
    return advances


def _moved_on(error: Finding, advance: Finding) -> bool:
    if advance.order <= error.last_order or advance.file != error.file:
        return False
    # One rank's traceback is not undone by another rank's progress.
    return error.meaning is Meaning.LOGGED or not error.processes or advance.record.process in error.processes
