"""A project's rules: the shipped ones with the team's on top. Only workers may run, or even compile, the team's."""

import json
import logging
import marshal
from collections.abc import Iterator, Mapping
from functools import lru_cache

from triage.analysis.cache import digest_of
from triage.analysis.records import from_json
from triage.analysis.rules import Rule, RuleBase, load_rules
from triage.analysis.rules.index import Entry, entry_of, plain_words, read_sources
from triage.knowledge.models import TeamRule

logger = logging.getLogger(__name__)


def team_sources(project_id: int) -> dict[str, str]:
    return dict(TeamRule.objects.filter(project=project_id).values_list("name", "yaml"))


def team_digest(sources: Mapping[str, str]) -> str:
    return digest_of(text.encode() for _, text in sorted(sources.items()))


def runnable_rules(project_id: int) -> RuleBase:
    """For workers only."""
    return rules_with(team_sources(project_id))


def rules_with(sources: Mapping[str, str]) -> RuleBase:
    """For workers only."""
    if not sources:
        return load_rules()
    entries = [entry for name, text in sorted(sources.items()) for entry in _entries(name, text)]
    return load_rules().with_entries(entries, team_digest(sources))


@lru_cache(maxsize=4096)
def _entries(name: str, text: str) -> list[Entry]:
    reading = read_sources({name: text})
    for fault in reading.faults:  # A stricter release must not stop the analysis over one stored rule.
        logger.warning("A team's rule is skipped: %s", fault)
    return [entry_of(written) for written in reading.rules.values()]


class _Browsable(RuleBase):
    def candidates(self, kind: str, engine: str, error: str, events: str) -> Iterator[str]:
        return (rule_id for rule_id in super().candidates(kind, engine, error, events) if rule_id not in self.own)


def browsable_rules(project_id: int) -> RuleBase:
    """For pages. A search finds the team's rules by their words and examples, and never runs their patterns."""
    shipped = load_rules()
    own = [_inert_entry(rule) for rule in TeamRule.objects.filter(project=project_id)]
    return _Browsable([*shipped.entries.values(), *own], own=[entry.id for entry in own]) if own else shipped


def rule_of(stored: TeamRule) -> Rule:
    return from_json(Rule, json.loads(stored.data_json))


def _inert_entry(stored: TeamRule) -> Entry:
    rule = rule_of(stored)
    sayings = [plain_words(line) for example in rule.examples.matches for line in example.splitlines()[-1:]]
    packed = marshal.dumps((json.loads(stored.data_json), []))
    return Entry(rule.id, rule.kind, list(rule.engines), "error", [], sayings, packed)
