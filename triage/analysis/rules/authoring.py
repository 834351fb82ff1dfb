"""Rules back to YAML, and the first draft of a rule for a failure that has none."""

import re
from collections.abc import Iterable
from dataclasses import MISSING, fields, is_dataclass
from itertools import pairwise
from typing import Any

from triage.analysis.diagnosis import EngineName
from triage.analysis.facts import Failure
from triage.analysis.rules.model import Examples, Rule, When
from triage.analysis.rules.similar import tracker_search_url

_PATTERN_WORDS = 14
_BEFORE_CODE = ("signal", "code", "status")


def dump_rules(rules: Iterable[Rule]) -> str:
    """YAML that `parse_rules` reads back as the same rules."""
    import yaml  # Slow to import.

    class Dumper(yaml.SafeDumper):
        pass

    def represent_text(dumper: yaml.SafeDumper, text: str) -> yaml.Node:
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, style="|" if "\n" in text else None)

    Dumper.add_representer(str, represent_text)
    return yaml.dump(
        [as_written(rule) for rule in rules], Dumper=Dumper, sort_keys=False, allow_unicode=True, width=120
    )


def as_written(value: Any) -> Any:
    """Plain data, without the fields that have their default."""
    if isinstance(value, list):
        return [as_written(item) for item in value]
    if not is_dataclass(value):
        return value
    defaults = {
        each.name: each.default if each.default_factory is MISSING else each.default_factory() for each in fields(value)
    }
    return {
        name: as_written(getattr(value, name)) for name, default in defaults.items() if getattr(value, name) != default
    }


def draft_rule(failure: Failure, engine: EngineName = "unknown") -> str:
    """A rule that matches this failure whatever its numbers and paths, for a person to explain and add a fix to."""
    words = failure.text.split()[:_PATTERN_WORDS]
    plain = re.findall(r"[a-z]{2,}", " ".join(word for word in words if not re.search(r"[\d/]", word)).lower())
    stable = _stable_words(failure, words)
    parts = [word if word in stable else None for word in words]
    while len(parts) > 1 and parts[-1] is None:
        parts.pop()
    pattern = " ".join(r"\S+" if part is None else re.sub(r"([\\.^$*+?{}\[\]|()])", r"\\\1", part) for part in parts)
    pattern += r"\b" if pattern[-1:].isdigit() else ""  # Code 1 is not code 137.
    rule = Rule(
        id="-".join(["our", *plain[:6]])[:80].rstrip("-"),
        title=" ".join(words).replace("{", "(").replace("}", ")")[:100],
        category=failure.cause.category,
        action="investigate",
        when=When(engine=None if engine == "unknown" else engine, error=pattern),
        explanation="Say here what went wrong, and why.",
        source=tracker_search_url(engine, " ".join(filter(None, parts))),
        examples=Examples(matches=[failure.text[:1000]]),
    )
    fix = ("fixes:", "- id: what-to-do", "  text: Say here what to do.", "  status: untested", "  source: https://...")
    return dump_rules([rule]) + "".join(f"  # {line}\n" for line in fix)


def _stable_words(failure: Failure, words: list[str]) -> set[str]:
    """The failure's stable text lacks its type, and for a crash is just the signal's name."""
    stable = set(failure.stable_text.split())
    if stable.intersection(words) and not re.fullmatch(r"SIG[A-Z]+", failure.stable_text):
        return stable | {f"{failure.cause.type}:"}
    own = {word for before, word in pairwise(["", *words]) if before in _BEFORE_CODE or not re.search(r"[\d/]", word)}
    return own or set(words)
