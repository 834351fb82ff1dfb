"""Gives each finding its role, with the reason, as a public event."""

from typing import Any

from triage.analysis.catalog import Meaning, engine_of_path
from triage.analysis.diagnosis import Event, EventKind, Role
from triage.analysis.facts import Launch
from triage.analysis.findings.finding import Error, Finding
from triage.analysis.findings.frames import LIBRARY
from triage.analysis.findings.messages import shortened
from triage.analysis.incident.cause import Verdict
from triage.analysis.incident.survival import ERRORS

_SUMMARY_CHARS, _MESSAGE_CHARS = 300, 2000
_UNLISTED = (Meaning.REJECTED, Meaning.ALIVE, Meaning.IGNORE, Meaning.SUSPECT)
_FACT_REASONS: dict[Meaning, tuple[EventKind, str]] = {
    Meaning.START: ("phase", "The launch begins."),
    Meaning.BOOT: ("phase", "A process starts."),
    Meaning.PHASE: ("phase", "A phase of the launch."),
    Meaning.WAITING: ("phase", "The launch waits for one of its processes."),
    Meaning.READY: ("phase", "The server is ready."),
    Meaning.HTTP_UP: ("phase", "The port is open, but the model is not ready yet."),
    Meaning.SERVED: ("phase", "The server answers requests."),
    Meaning.SETTING: ("backend", "What the engine chose."),
    Meaning.FALLBACK: ("backend", "The engine departs from its usual choice, for the reason that the line gives."),
    Meaning.DUMP: ("args", "The arguments, as the engine printed them."),
    Meaning.CONFIG: ("args", "The settings that the engine derived from its arguments."),
}
_CONSEQUENCES = {
    Meaning.WRAPPER: "It only reports that a process failed.",
    Meaning.HEADER: "It announces an error, and says no more.",
    Meaning.ECHO: "This is what a process sees when another has failed.",
    Meaning.TIMEOUT: "It gave up waiting for the process that had failed.",
    Meaning.KILL: "The process was killed while the server went down.",
    Meaning.CRASH: "The process crashed after the error.",
    Meaning.STOP: "The server stops its other processes after the failure.",
}


def to_event(finding: Finding, verdict: Verdict, run: int) -> Event | None:
    if finding.meaning in _UNLISTED and finding is not verdict.root:
        return None
    role, reason = _role(finding, verdict)
    return Event(
        kind=_kind(finding),
        role=role,
        file=finding.file,
        line=finding.record.number,
        end_line=max(finding.end_line, finding.record.number),
        time=finding.time,
        process=finding.processes[0] if finding.processes else None,
        count=finding.count,
        summary=summary(finding),
        reason=reason,
        data={"run": run, **_data(finding)},
    )


def launch_events(file: str, launch: Launch, run: int) -> list[Event]:
    def event(kind: EventKind, words: str, values: dict[str, Any]) -> Event:
        data = {"run": run, "source": "command", "values": values, "lines": dict.fromkeys(values, launch.line)}
        return Event(
            kind, "context", file, launch.line, launch.end_line, None, None, 1, words, "How it was launched.", data
        )

    command = " ".join(launch.words)[:_SUMMARY_CHARS] or f"Launch settings ({launch.form})"
    variables = [event("environment", "Variables of the launch", launch.env)] if launch.env else []
    return [event("args", command, launch.args), *variables]


def summary(finding: Finding) -> str:
    text = finding.text
    if finding.frames and text.startswith('File "'):
        return f"A traceback that is cut off before its error, in {finding.frames[-1].function}"
    if finding.error and finding.error.gist.startswith(finding.error.lines[0][1]):
        text = finding.error.titled(finding.error.gist or finding.error.lines[0][1])
    return text if len(text) <= _SUMMARY_CHARS else text[: _SUMMARY_CHARS - 1] + "…"


def _role(finding: Finding, verdict: Verdict) -> tuple[Role, str]:
    root, sign = verdict.root, finding.error.sign if finding.error else None
    if finding is root:
        return "root_cause", _root_reason(finding, verdict)
    if finding in verdict.explained:
        return "consequence", "The root cause is the reason for this error."
    if excuse := verdict.excuses.get(finding):
        return excuse.role, excuse.reason
    if finding.meaning in (Meaning.HARMLESS, Meaning.CLUE):
        usual = "Raised while a process was exiting." if finding.frames else "The process ended normally."
        return "harmless", (sign and sign.reason) or usual
    if finding.meaning in _FACT_REASONS:
        return "context", _FACT_REASONS[finding.meaning][1]
    if finding.meaning is Meaning.WARNING:
        return "context", "A warning."
    if not root:
        if finding.meaning is Meaning.STOP:
            return "context", "The server was asked to stop."
        is_error = finding.meaning in ERRORS
        return (
            ("independent", "Nothing shows that the server went down with it.")
            if is_error
            else ("context", _CONSEQUENCES[Meaning.HEADER])
        )
    if finding.meaning in _CONSEQUENCES:
        return "consequence", _CONSEQUENCES[finding.meaning]
    if finding.order < root.order:
        return "independent", "It came earlier, but says less about the failure than the root cause."
    return "consequence", "It came after the root cause, while the server was going down."


def _root_reason(root: Finding, verdict: Verdict) -> str:
    if root.meaning is Meaning.STOP:
        return "The server was stopped before it was ready."
    if root.meaning is Meaning.WAITING:
        return "The launch repeats this line and gets no further."
    if verdict.symptom_only:
        return "It shows that the server failed, but no line says why."
    if root.meaning is Meaning.SUSPECT:
        return "No error says why the process died; this is the nearest line before it that reports a problem."
    if verdict.explained:
        return "It gives the reason that the error after it leaves out."
    return "The first error that the server did not get past, and that says what went wrong."


def _kind(finding: Finding) -> EventKind:
    error = finding.error
    if not error:
        is_machine = finding.values and not any(name.startswith(("backend.", "args.")) for name in finding.values)
        return "environment" if finding.meaning is Meaning.SETTING and is_machine else _FACT_REASONS[finding.meaning][0]
    if error.native or (finding.meaning is Meaning.CRASH and not (error.sign and error.sign.kind)):
        return "native_crash"
    if error.is_cut_off or (error.type and error.frames):
        return "traceback"
    if error.sign and error.sign.kind:
        return error.sign.kind
    if finding.meaning is Meaning.STOP or (error.sign and error.sign.meaning is Meaning.EXIT):
        return "exit"
    if finding.meaning in (Meaning.WARNING, Meaning.HARMLESS, Meaning.CLUE):
        return "warning"
    return "cuda_error" if error.category == "gpu-fault" else "nccl_error" if "NCCL" in error.gist else "error"


def _data(finding: Finding) -> dict[str, Any]:
    data: dict[str, Any] = {}
    if finding.phase:
        data["phase"] = finding.phase
    if finding.meaning is Meaning.FALLBACK:
        data["fallback"] = True
    if finding.meaning is Meaning.DUMP and finding.text.startswith("non-default"):
        data["source"] = "non-default"
    if finding.values:
        names = {name: _shown_name(name) for name in finding.values}
        data["values"] = {names[name]: value for name, value in finding.values.items()}
        data["lines"] = {names[name]: finding.value_lines.get(name, finding.record.number) for name in finding.values}
    if finding.error:
        data |= {"ranks": sorted(finding.ranks), "processes": finding.processes}
        if any(error.frames for error in finding.chain):
            data["exceptions"] = [_exception_data(error) for error in finding.chain]
    return data


def _shown_name(key: str) -> str:
    section, _, name = key.partition(".")
    return {"gpus": "gpus", "version": "version"}.get(section, name)


def _exception_data(error: Error) -> dict[str, Any]:
    frames = [
        {
            "path": frame.path,
            "line_number": frame.line_number,
            "function": frame.function,
            "code": frame.code,
            "line": frame.line,
            "library": bool(LIBRARY.search(frame.path)) and not engine_of_path(frame.path),
        }
        for frame in error.frames
    ]
    message = "" if error.is_cut_off else shortened(error, _MESSAGE_CHARS)
    return {"type": error.type, "message": message, "line": error.line, "frames": frames}
