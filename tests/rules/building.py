"""Rules and facts made by hand, so that these tests depend neither on the parser nor on the shipped rules."""

import yaml

from triage.analysis.diagnosis import Engine, Environment, Location, RootCause
from triage.analysis.facts import Facts, Failure, RunFacts, Statement
from triage.analysis.launch import find_launches
from triage.analysis.rules import RuleBase, diagnose
from triage.analysis.rules.index import entry_of, read_sources

SOURCE = "https://example.com/thread"


def fix(name="do-it", **fields):
    return {"id": name, "text": "Do it.", "status": "documented", "source": SOURCE} | fields


def rule(name="valve", **fields):
    return {
        "id": name, "title": "The valve is stuck", "category": "config", "action": "change-config",
        "when": {"error": "valve"}, "explanation": "It is stuck.", "fixes": [fix()],
        "examples": {"matches": ["RuntimeError: the valve is stuck"]},
    } | fields  # fmt: skip


def as_yaml(*rules):
    return yaml.safe_dump(list(rules), sort_keys=False)


def base_of(*rules, own=()):
    reading = read_sources({"test.yaml": as_yaml(*rules)})
    assert reading.faults == []
    return RuleBase(map(entry_of, reading.rules.values()), own=own)


def failure(text, category="unknown", frames=(), line=9, symptom_only=False):
    cause = RootCause(None, text, category, symptom_only, None, [], "log", line)
    return Failure(cause, text, list(frames), [Location("log", line)], text)


def run(error="valve 7 is stuck", engine="vllm", version=None, launch=None, events=(), env=None, **fields):
    """A failed run; with `error=None`, a healthy one."""
    (started,) = find_launches(list(enumerate(launch.split("\n"), 1))) if launch else (None,)
    return RunFacts(**{
        "outcome": "failed" if error else "healthy",
        "start": Location("log", 1),
        "engine": Engine(engine, version),
        "failure": failure(error) if isinstance(error, str) else error,
        "fingerprint": "v1:0" if error else None,
        "statements": [Statement(text, Location("log", number)) for number, text in enumerate(events, 2)],
        "environment": Environment(env=env or {}),
        "launch": started,
    } | fields)  # fmt: skip


def diagnosed(rules, *runs, own=()):
    """The rules stand for shipped ones, but for those whose ids are in `own`."""
    return diagnose(Facts(list(runs or [run()]), []), base_of(*rules, own=own))
