"""A run's set-up: its version, arguments, backend and environment, each with the line that shows it."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import product
from typing import Any

from triage.analysis.catalog import Meaning, Profile, profile_of
from triage.analysis.diagnosis import Location
from triage.analysis.facts import Launch, RunFacts
from triage.analysis.findings.finding import Finding
from triage.analysis.incident.runs import Placed, RawRun
from triage.analysis.launch import launch_args
from triage.analysis.tables import INCIDENT

_MODEL_NAMES = ("model", "model_id", "model_path")
_UNSTATED = (None, "auto")
_OF_THE_MACHINE = {"gpus", "environment", "packages", "shipped"}


class Values:
    """By section and name, each with the line that shows it."""

    def __init__(self) -> None:
        self.of: defaultdict[str, dict[str, Any]] = defaultdict(dict)
        self.at: defaultdict[str, dict[str, Location]] = defaultdict(dict)

    def add(self, section: str, values: dict[str, Any], at: dict[str, Location], *, wins: bool = True) -> None:
        self.of[section] = self.of[section] | values if wins else values | self.of[section]
        self.at[section] = self.at[section] | at if wins else at | self.at[section]

    def add_stated(self, findings: Iterable[Finding], root: Finding | None = None) -> "Values":
        """The last value before the root cause; what follows it, perhaps quoted from another run, only fills gaps."""
        for finding in findings:
            for section, values in finding.values.items():
                at = dict.fromkeys(values, Location(finding.file, finding.number))
                at |= {name: Location(finding.file, line) for name, line in finding.lines.items()}
                self.add(section, values, at, wins=not root or finding.order <= root.order)
        return self


def choose_launch(run: RawRun, root: Finding | None) -> Placed | None:
    """The last launch before the failure, else the first after it; never one of another model than the log's."""
    if not run.launches:
        return None
    dumped = Values().add_stated(one for one in reversed(run.findings) if "args" in one.values).of["args"]

    def fits(launch: Launch) -> bool:
        pairs = [(launch.args.get(name), dumped.get(name)) for name in _MODEL_NAMES]
        return all(not typed or not used or "$" in str(typed) or _same_model(typed, used) for typed, used in pairs)

    fitting = [(file, launch) for file, launch in run.launches if fits(launch)]
    before = [(file, one) for file, one in fitting if not root or (file == root.file and one.line <= root.at.line)]
    return before[-1] if before else max(fitting, key=lambda placed: bool(placed[1].args), default=None)


def _same_model(typed: object, used: object) -> bool:
    """Offline, an engine prints the model's folder in the Hub's cache in place of its name."""
    name = str(typed).rstrip("/")
    return name == str(used).rstrip("/") or f"/models--{name.replace('/', '--')}/" in str(used)


def fill_setup(facts: RunFacts, run: RawRun, launched: Placed | None, root: Finding | None, machine: Values) -> None:
    """What the engine printed as its own beats the launch command, and that what the engine derived."""
    values, environment = Values().add_stated(run.findings, root), facts.environment
    profile = profile_of(facts.engine.name)
    if launched:
        file, facts.launch = launched
        for section, typed in (("args", launch_args(facts.launch, profile.name)), ("env", facts.launch.env)):
            values.add(section, typed, dict.fromkeys(typed, Location(file, facts.launch.line)), wins=False)
    for section in _OF_THE_MACHINE:
        values.add(section, machine.of[section], machine.at[section], wins=False)
    _derive(values, profile)
    facts.args, facts.backend = values.of["args"], _normalized(values.of["backend"], profile)
    environment.env, environment.packages = values.of["env"], values.of["packages"]
    environment.gpus = [*values.of["gpus"].values()]
    vars(environment).update(values.of["environment"])
    for section in ("args", "backend", "env", "packages", "environment"):
        facts.origins |= {f"{section}.{name}": at for name, at in values.at[section].items()}
    for at in values.at["gpus"].values():
        facts.origins.setdefault("environment.gpus", at)
    facts.engine.version = _version(facts, values, profile)
    if not facts.environment.python:
        paths = (INCIDENT.PYTHON_IN_PATH.search(frame.path) for one in run.findings for frame in one.frames)
        facts.environment.python = next((found[1] for found in paths if found), None)


def machine_values(findings: list[Finding], launches: list[Placed]) -> Values:
    """The machine is the same for all runs, wherever it is described. A launch command speaks only of its run."""
    typed = {(file, line) for file, launch in launches for line in range(launch.line, launch.end_line + 1)}
    settings = (one for one in findings if one.meaning is Meaning.SETTING and one.values.keys() & _OF_THE_MACHINE)
    return Values().add_stated(one for one in settings if (one.file, one.number) not in typed)


def _derive(values: Values, profile: Profile) -> None:
    """Only fills gaps."""
    of, at, derived = values.of, values.at, []
    for name, value in of["config"].items():
        if name in profile.config_args or not profile.config_args:
            derived.append(("args", profile.config_args.get(name, name), value, at["config"][name]))
    for section, (name, fact) in product(("args", "config"), profile.backend_args.items()):
        if of[section].get(name) not in _UNSTATED:
            derived.append(("backend", fact, of[section][name], at[section][name]))
    if (name := "disable_radix_cache") in of["args"]:
        derived.append(("backend", "prefix_caching", not of["args"][name], at["args"][name]))
    if "device" in of["shipped"]:
        derived.append(("backend", "device", of["shipped"]["device"], at["shipped"]["device"]))
    for section, name, value, place in reversed(derived):
        of[section].setdefault(name, value)
        at[section].setdefault(name, place)


def _normalized(backend: dict[str, Any], profile: Profile) -> dict[str, Any]:
    if "attention" in backend:
        name = str(backend["attention"]).rpartition(".")[2].lower().replace(" ", "_").removesuffix("_vllm_v1")
        backend["attention"] = profile.attention_names.get(name, name)
    if isinstance(backend.get("dtype"), str):
        backend["dtype"] = backend["dtype"].removeprefix("torch.")
    return backend


def _version(facts: RunFacts, values: Values, profile: Profile) -> str | None:
    installed = facts.environment.packages.get((profile.package or "").replace("_", "-"))
    launched = facts.launch.version if facts.launch and facts.launch.engine == profile.name else None
    return values.of["version"].get(profile.name) or installed or launched or values.of["shipped"].get(profile.name)
