"""A run's set-up: its version, arguments, backend and environment, each with the line that shows it."""

import re
from typing import Any

from triage.analysis.catalog import Meaning, Profile
from triage.analysis.diagnosis import Location
from triage.analysis.facts import Launch, RunFacts
from triage.analysis.findings.finding import Finding
from triage.analysis.incident.runs import Placed, RawRun
from triage.analysis.launch import launch_args

_PYTHON_IN_PATH = re.compile(r"/lib/python(3\.\d+)/")
_MODEL_NAMES = ("model", "model_id", "model_path")
_UNSTATED = (None, "auto")

Values = dict[str, tuple[Any, Location]]


def choose_launch(run: RawRun, root: Finding | None) -> Placed | None:
    """The last launch before the failure, else the first after it; never one of another model than the log's."""
    if not run.launches:
        return None
    dumped = {name: value for finding in reversed(run.findings) for name, (value, _) in finding.values.items()}

    def fits(launch: Launch) -> bool:
        pairs = [(launch.args.get(name), dumped.get(f"args.{name}")) for name in _MODEL_NAMES]
        return all(not typed or not used or "$" in str(typed) or _same_model(typed, used) for typed, used in pairs)

    fitting = [(file, launch) for file, launch in run.launches if fits(launch)]
    before = [(file, one) for file, one in fitting if not root or (file == root.file and one.line <= root.at.line)]
    return before[-1] if before else max(fitting, key=lambda placed: bool(placed[1].args), default=None)


def _same_model(typed: object, used: object) -> bool:
    """Offline, an engine prints the model's folder in the Hub's cache in place of its name."""
    name = str(typed).rstrip("/")
    return name == str(used).rstrip("/") or f"/models--{name.replace('/', '--')}/" in str(used)


def fill_setup(
    facts: RunFacts,
    findings: list[Finding],
    launched: Placed | None,
    root: Finding | None,
    profile: Profile,
    machine: Values,
) -> None:
    """Later sources win: the launch command, then what the engine derived, then what it printed as its own."""
    logged = _collect(findings, root)
    values = dict(machine)
    if launched:
        file, facts.launch = launched
        at = Location(file, facts.launch.line)
        values |= {f"args.{name}": (value, at) for name, value in launch_args(facts.launch, profile.name).items()}
        values |= {f"env.{name}": (value, at) for name, value in facts.launch.env.items()}
    values |= logged
    values = _derived(values, profile) | values
    for key, (value, at) in values.items():
        section, _, name = key.partition(".")
        if section in ("args", "backend", "env", "packages", "environment", "gpus"):
            _store(facts, section, name, _normalized(key, value, profile))
            facts.origins.setdefault("environment.gpus" if section == "gpus" else key, at)
    facts.engine.version = _version(facts, values, profile)
    if not facts.environment.python:
        paths = (frame.path for finding in findings for frame in finding.frames)
        facts.environment.python = next((found[1] for path in paths if (found := _PYTHON_IN_PATH.search(path))), None)


def machine_values(findings: list[Finding], launches: list[Placed]) -> Values:
    """The machine is the same for all runs, wherever it is described. A launch command speaks only of its run."""
    typed = {(file, line) for file, launch in launches for line in range(launch.line, launch.end_line + 1)}
    settings = [
        one for one in findings if one.meaning is Meaning.SETTING and (one.file, one.record.number) not in typed
    ]
    described = _collect(settings, None)
    return {
        name: value
        for name, value in described.items()
        if name.startswith(("gpus.", "environment.", "packages.", "shipped."))
    }


def _collect(findings: list[Finding], root: Finding | None) -> Values:
    """The last value before the root cause; what follows it, perhaps quoted from another run, only fills gaps."""
    values: Values = {}
    for finding in (one for one in findings if one.stated):
        places = {line: Location(finding.file, line) for line in {line for _, line in finding.values.values()}}
        for name, (value, line) in finding.values.items():
            if not root or finding.order <= root.order or name not in values:
                values[name] = value, places[line]
    return values


def _derived(values: Values, profile: Profile) -> Values:
    derived: Values = {}
    for key, (value, at) in values.items():
        section, _, name = key.partition(".")
        if section == "config" and (name in profile.config_args or not profile.config_args):
            derived[f"args.{profile.config_args.get(name, name)}"] = value, at
        if section in ("args", "config") and name in profile.backend_args and value not in _UNSTATED:
            derived[f"backend.{profile.backend_args[name]}"] = value, at
        if key == "args.disable_radix_cache":
            derived["backend.prefix_caching"] = not value, at
    return derived


def _normalized(key: str, value: Any, profile: Profile) -> Any:
    if key == "backend.attention":
        name = str(value).rpartition(".")[2].lower().replace(" ", "_").removesuffix("_vllm_v1")
        return profile.attention_names.get(name, name)
    return value.removeprefix("torch.") if key == "backend.dtype" and isinstance(value, str) else value


def _store(facts: RunFacts, section: str, name: str, value: Any) -> None:
    environment = facts.environment
    if section == "gpus":
        environment.gpus.append(value)
    elif section == "environment":
        setattr(environment, name, value)
    else:
        {"args": facts.args, "backend": facts.backend, "env": environment.env, "packages": environment.packages}[
            section
        ][name] = value


def _version(facts: RunFacts, values: Values, profile: Profile) -> str | None:
    if stated := values.get(f"version.{profile.name}"):
        return str(stated[0])
    installed = facts.environment.packages.get((profile.package or "").replace("_", "-"))
    launch = facts.launch
    launched = launch.version if launch and launch.engine == profile.name else None
    shipped = values.get(f"shipped.{profile.name}")
    return installed or launched or (str(shipped[0]) if shipped else None)
