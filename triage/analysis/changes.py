"""What differs between a run that worked and one that did not, without what differs on every launch."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from triage.analysis.diagnosis import Diagnosis, EventKind
from triage.analysis.tables import CHANGES

Section = Literal["args", "versions", "backend", "gpu", "environment"]
_FIRST_EPHEMERAL_PORT = 32768


@dataclass(frozen=True)
class Change:
    section: Section
    name: str
    before: Any  # A JSON value. None: not set, so at its default.
    after: Any


def compare(good: Diagnosis, bad: Diagnosis) -> list[Change]:
    """A value that only one log shows is no change: a crash often comes before the line that would print it."""
    args = list(_settings("args", good, bad))
    backend = _facts("backend", good.backend, bad.backend)
    return [
        *args,
        *_facts("versions", _versions(good), _versions(bad)),
        *(change for change in backend if replace(change, section="args") not in args and not _is_noise(change)),
        *_facts("gpu", _gpus(good), _gpus(bad)),
        *_settings("environment", good, bad),
    ]


def _facts(section: Section, before: Mapping[str, Any], after: Mapping[str, Any]) -> Iterator[Change]:
    shown = (Change(section, name, old, after.get(name)) for name, old in before.items())
    return (one for one in shown if None not in (one.before, one.after) and one.before != one.after)


def _is_noise(change: Change) -> bool:
    values = change.before, change.after
    if change.name in CHANGES["measured"] and all(isinstance(value, int | float) for value in values):
        return math.isclose(*values, rel_tol=0.1)
    return bool(_essence(change.name, change.before) == _essence(change.name, change.after))


def _settings(section: Literal["args", "environment"], good: Diagnosis, bad: Diagnosis) -> Iterator[Change]:
    before, after = (one.args if section == "args" else one.environment.env for one in (good, bad))
    names = before.keys() & after.keys()
    for source in CHANGES["complete_sources"]:
        given_before, given_after = _given(good, section, source), _given(bad, section, source)
        if given_before is None or given_after is None:
            continue
        names |= given_before.keys() ^ given_after.keys()
        # Given alike, but one log ends before the engine prints what it made of the value.
        alike = {name: value for name, value in given_before.items() if given_after.get(name) == value}
        names -= {name for name, value in alike.items() if value in (before.get(name), after.get(name))}
    changes = (Change(section, name, before.get(name), after.get(name)) for name in sorted(filter(_lasts, names)))
    return (change for change in changes if not _is_noise(change))


def _lasts(name: str) -> bool:
    return not CHANGES.PER_LAUNCH_NAME.fullmatch(name)


def _essence(name: str, value: Any) -> Any:
    """The value without the parts that a scheduler or chance picks."""
    if isinstance(value, dict):
        return {key: _essence(key, item) for key, item in value.items() if _lasts(key)}
    if isinstance(value, list):
        return _essence(name, value[0]) if len(value) == 1 else [_essence(name, item) for item in value]
    if re.fullmatch(r"(?i)(.*_)?port", name) and str(value).isdecimal() and len(str(value)) == 5:
        return "any port" if int(value) >= _FIRST_EPHEMERAL_PORT else str(value)
    if not isinstance(value, str) or "version" in name.lower():  # Four numbers in a version are no IP address.
        return value
    if name == "dtype":
        return CHANGES["dtype_aliases"].get(value, value)
    if name.endswith("_VISIBLE_DEVICES") and re.fullmatch(r"(?:(?:\d+|GPU-[\w-]+),? ?)+", value):
        return f"{len(value.rstrip(', ').split(','))} devices"
    return CHANGES.PER_LAUNCH_TEXT.sub("*", value)


def _given(diagnosis: Diagnosis, kind: EventKind, source: str) -> dict[str, Any] | None:
    """What the user set, or None if the deciding run has nothing from this source."""
    events = [event for event in diagnosis.deciding_events if event.data.get("source") == source]
    if not events:
        return None
    values = (event.data.get("values", {}) for event in events if event.kind == kind)
    return {name.removeprefix("env."): value for mapping in values for name, value in mapping.items()}


def _versions(diagnosis: Diagnosis) -> dict[str, str | None]:
    engine, environment = diagnosis.engine, diagnosis.environment
    return {
        "engine": None if engine.name == "unknown" else engine.name,
        **dict(sorted(environment.packages.items())),
        engine.name: engine.version or environment.packages.get(engine.name),
        "python": environment.python,
        "cuda": environment.cuda,
        "driver": environment.driver,
    }


def _gpus(diagnosis: Diagnosis) -> dict[str, str | None]:
    counts = sorted(Counter(diagnosis.environment.gpus).items())
    return {"gpus": ", ".join(f"{count} x {name}" for name, count in counts) or None}
