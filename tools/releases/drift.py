"""Finds the signs, rules and fixes that rest on a message, a log level or a setting that the newest release lacks."""

import re
from collections.abc import Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from ahocorasick_rs import AhoCorasick

from tools.releases.index import Files
from tools.releases.reader import engine_code
from triage.analysis.catalog import all_signs
from triage.analysis.diagnosis import Engine, Location
from triage.analysis.facts import RunFacts
from triage.analysis.launch.settings import settings_for
from triage.analysis.rules.model import Rule, listed
from triage.analysis.rules.releases import succeeded
from triage.analysis.rules.versions import Running, in_range

Levels = dict[str, set[str]]  # For each phrase that a release has: the levels that it is logged at, or "" if it is not.
Drift = tuple[str, str]  # A phrase or a fix, and what has become of it.

_SHORTEST = 10
_CONTINUED = re.compile(r"""["']\s*(?:\\\s*)?\n\s*f?["']""")
_LOGGED = re.compile(r"""\.(debug|info|warning|error|exception)(?:_once)?\(\s*f?["'][^\n]*$""")
_DATED = re.compile(r"(?i)\b(?:before|from|up to) (?:\w+ )?\d+\.\d|\b(?:remove|unset|replace|do not force)\b")
_REVIEWED = Path(__file__).with_name("former.txt")


def unreviewed(engine: str, found: Iterable[Drift]) -> list[str]:
    reviewed = set(_REVIEWED.read_text().splitlines())
    return [f"{engine}: {subject} | {fate}" for subject, fate in found if f"{engine}: {subject}" not in reviewed]


def fix_drift(engine: str, newest: str, rules: Iterable[Rule]) -> Iterator[Drift]:
    """A fix whose own `versions` end before the newest release has said that it is for older ones."""
    settings, running = (
        settings_for(engine),
        Running(RunFacts("failed", Location("", 1), engine=Engine(engine, newest))),
    )
    for rule in _current(engine, newest, rules):
        for fix in (succeeded(each, running) for each in rule.fixes):
            ranges = filter(None, [fix.versions, fix.when.version])
            if engine not in (listed(fix.when.engine) or rule.engines) or not all(in_range(newest, r) for r in ranges):
                continue
            flags = [settings.name_of(flag) for flag in re.findall(r"(?<![\w-])--[a-z][\w-]+", fix.text)]
            told = [] if _DATED.search(fix.text) else [*flags, *re.findall(r"\b[A-Z][A-Z0-9_]+\b", fix.text)]
            for name in dict.fromkeys([*fix.set, *fix.env, *told]):
                versions = (settings.flags.get(name) or settings.env.get(name) or {}).get("versions")
                if versions and not in_range(newest, versions) and name not in fix.unset:
                    yield f"{rule.id}/{fix.id}", f"{name} is only in {versions}"


def message_drift(engine: str, newest: str, rules: Iterable[Rule], releases: Iterable[Files]) -> Iterator[Drift]:
    """`releases` begin with the newest. Words that none of them has are another program's, and are let be."""
    subjects = {f"rule {rule.id}": rule.patterns for rule in _current(engine, newest, rules) if rule.engines}
    subjects |= {f"sign {sign.pattern}": [sign.pattern] for sign in all_signs() if sign.owner == engine}
    trees = {name: [tree for pattern in patterns if (tree := _parsed(pattern))] for name, patterns in subjects.items()}
    phrases = sorted({phrase for each in trees.values() for tree in each for phrase in _phrases(tree)})
    now, *earlier = (_levels(phrases, files) for files in releases)
    lost = {}
    for levels in earlier:
        lost |= {phrase: "is gone" for phrase in levels if phrase not in now}
        lost |= {phrase: "is DEBUG now" for phrase in levels if now.get(phrase) == {"debug"} != levels[phrase]}
    for name, each in trees.items():
        for phrase in _missed(each, now.keys() - lost.keys(), lost) or ():
            yield phrase.strip(), f"{lost[phrase]}, for the {name}"


def _current(engine: str, newest: str, rules: Iterable[Rule]) -> Iterator[Rule]:
    for rule in rules:
        is_past = rule.fixed_in or (rule.when.version and not in_range(newest, rule.when.version))
        if engine in (rule.engines or [engine]) and not is_past:
            yield rule


def _levels(phrases: list[str], files: Files) -> Levels:
    text = _CONTINUED.sub("", "\n".join(engine_code(files).values())).lower()
    found: Levels = {}
    for index, start, _ in AhoCorasick(phrases).find_matches_as_indexes(text, overlapping=True):
        logged = _LOGGED.search(text[max(0, start - 300) : start])
        found.setdefault(phrases[index], set()).add(logged[1] if logged else "")
    return found


def _parsed(pattern: str) -> Any:
    try:
        return import_module("re._parser").parse(pattern)
    except re.error:  # Syntax that only the `regex` package has.
        return None


def _parts(tree: Any) -> Iterator[str | list[Any]]:
    """What a match must hold, in order: a phrase, or any one of some smaller patterns."""
    text = ""
    for operation, value in [*tree, ("END", None)]:
        if str(operation) == "LITERAL":
            text += chr(value).lower()
            continue
        if len(text.strip()) >= _SHORTEST:
            yield text
        text = ""
        if str(operation) == "BRANCH":
            yield value[1]
        elif str(operation) == "SUBPATTERN" or (str(operation).endswith("_REPEAT") and value[0]):
            yield [value[-1]]


def _phrases(tree: Any) -> Iterator[str]:
    for part in _parts(tree):
        yield from [part] if isinstance(part, str) else (phrase for each in part for phrase in _phrases(each))


def _missed(alternatives: list[Any], kept: set[str], lost: dict[str, str]) -> list[str] | None:
    """The lost phrases, unless one of the alternatives is still whole. None where nothing is known of any."""
    verdicts = []
    for tree in alternatives:
        known = [
            _missed(part, kept, lost) if isinstance(part, list) else [part] if part in lost else []
            for part in _parts(tree)
            if isinstance(part, list) or part in kept or part in lost
        ]
        if known := [each for each in known if each is not None]:
            verdicts.append([phrase for each in known for phrase in each])
    return None if not verdicts else [] if [] in verdicts else [phrase for each in verdicts for phrase in each]
