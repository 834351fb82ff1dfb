"""Decides whether one change that a model names can be given to the user, and says why if not."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from triage.analysis.launch.options import typed
from triage.analysis.launch.rewrite import as_text
from triage.analysis.launch.settings import settings_for
from triage.analysis.rules.model import Remedy
from triage.asking.advice import Change
from triage.asking.release import Release

# No path, address, space or shell character: the log can put words in a model's mouth, and these get a copy button.
_PLAIN = re.compile(r"(?:-(?=\d))?(?:[\w^=+.][\w^=+.,:-]*)?", re.ASCII)
_NAME = re.compile(r"-{0,2}[A-Za-z][\w.-]*", re.ASCII)
_CONTAINER_FLAGS = {"--shm-size": "shm_size", "--ipc": "ipc"}
_RUNS_CODE = "trust_remote_code"


class Refused(Exception):
    """The change is wrong."""


class Unchecked(Refused):
    """It may be right, but we cannot vouch for it."""


@dataclass
class Plan:
    """Checked changes, in a rule's terms."""

    flags: dict[str, Any] = field(default_factory=dict)
    unset: list[str] = field(default_factory=list)
    env: dict[str, str | int | float] = field(default_factory=dict)
    container: dict[Any, str | int] = field(default_factory=dict)
    packages: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __or__(self, other: "Plan") -> "Plan":
        return Plan(
            self.flags | other.flags,
            self.unset + other.unset,
            self.env | other.env,
            self.container | other.container,
            self.packages + other.packages,
            self.notes + other.notes,
        )

    def remedy(self, name: str = "opinion", text: str = "", source: str = "") -> Remedy:
        run = f"pip install --upgrade {' '.join(self.packages)}" if self.packages else None
        edits: dict[str, Any] = {"set": self.flags, "unset": self.unset, "env": self.env, "container": self.container}
        return Remedy(id=name, text=text, run=run, status="untested", source=source, **edits)


def named(change: Change) -> str:
    """For a sentence."""
    name, value = _name_and_value(change)
    if change.kind in ("remove-flag", "unset-variable"):
        return f"removing {name}"
    return f"{name}{'=' if change.kind == 'set-variable' else ' '}{value}".strip()


def plan_for(change: Change, release: Release) -> Plan:
    """Raises Refused."""
    name, value = _name_and_value(change)
    if not _NAME.fullmatch(name):
        raise Unchecked("that is no name of a flag, variable or package")
    if change.kind == "install":
        return _package(name, value, release)
    if change.kind in ("set-variable", "unset-variable"):
        return _variable(name, value if change.kind == "set-variable" else None, release)
    if change.kind in ("set-flag", "remove-flag"):
        return _flag(
            name if name.startswith("-") else f"--{name}", value if change.kind == "set-flag" else None, release
        )
    raise Unchecked("it is no flag, variable or package")


def _name_and_value(change: Change) -> tuple[str, str]:
    """Models often leave the value in the name."""
    name, *value = re.split(r"==?| ", change.name, maxsplit=1)
    return name, change.value or "".join(value)


def _flag(flag: str, text: str | None, release: Release) -> Plan:
    if flag in _CONTAINER_FLAGS and text and re.fullmatch(r"host|\d+[kmg]b?", text, re.IGNORECASE):
        return Plan(container={_CONTAINER_FLAGS[flag]: text})
    settings = settings_for(release.engine)
    if flag.startswith("--no-") and "negated" in settings.style and settings.name_of(flag) not in settings.flags:
        flag, text = f"--{flag[5:]}", None if text is None else "false"
    name = settings.name_of(flag)
    if text is None and name in release.scene.args:  # The flag that this release lacks may be the very fault.
        return Plan(unset=[name])
    if lack := release.lacks_flag(flag):
        raise Refused(lack)
    if name not in settings.flags:
        raise Unchecked("it is not among the flags that we know")
    if text is None:
        return Plan(unset=[name])
    value = _value(text) if text else True
    if settings.is_switch(name) and not isinstance(value, bool):
        raise Refused("that flag takes no value")
    if not text and not settings.is_switch(name) and not isinstance(settings.default(name), bool):
        raise Unchecked("the model gave it no value")
    notes = [f"{flag} runs code from the model's repository."] if name == _RUNS_CODE and value else []
    return Plan(flags={name: value}, notes=notes)


def _variable(name: str, text: str | None, release: Release) -> Plan:
    if text is None and name in release.scene.env and re.fullmatch(r"[A-Z][A-Z\d_]*", name):
        return Plan(unset=[name])
    if lack := release.lacks_variable(name):
        raise Refused(lack)
    if not release.knows_variable(name):
        raise Unchecked("it is not among the variables that we know")
    if text is None:
        return Plan(unset=[name])
    if not text or not _PLAIN.fullmatch(text):
        raise Unchecked("its value is not a plain word or number")
    return Plan(env={name: text})


def _package(name: str, version: str, release: Release) -> Plan:
    package = release.known_package(name)
    if package is None:
        raise Unchecked("it is not among the packages that we know, and anyone can publish one")
    version = "" if version.lower() == "latest" else version
    wanted = re.fullmatch(r"(>=|<=|<|>|==)? ?v?(\d+(?:\.\d+)*(?:\.?(?:post|rc)\d+)?)", version, re.ASCII)
    if not version:
        return Plan(packages=[package])
    if not wanted:
        raise Unchecked("that is not a version")
    operator, number = wanted[1] or "==", wanted[2]
    if operator in ("==", ">=") and (lack := release.lacks_version(package, number)):
        raise Refused(lack)
    if operator in ("==", ">=") and release.has_installed(package, number, or_later=operator == ">="):
        raise Refused("it is already installed")
    notes = [] if release.knows_versions(package) else [f"We cannot tell whether {package} {number} was released."]
    return Plan(packages=[f"'{package}{operator}{number}'"], notes=notes)


def _value(text: str) -> Any:
    try:
        value = json.loads(text) if text[0] in "{[" else typed(text)
    except (ValueError, RecursionError):
        value = text
    if not _is_plain(value):
        raise Unchecked("its value is not a plain word or number")
    return value


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_plain, [*value, *value.values()]))
    return all(map(_is_plain, value)) if isinstance(value, list) else bool(_PLAIN.fullmatch(as_text(value)))
