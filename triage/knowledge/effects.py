"""What a change of rules would do to a report's answer. It runs the rules, so it is for workers only."""

from dataclasses import dataclass

from triage.analysis.diagnosis import Diagnosis
from triage.analysis.facts import Facts
from triage.analysis.rules import RuleBase, diagnose
from triage.formats.wording import explaining_match, specific_match
from triage.knowledge.models import Backtest, Effect
from triage.knowledge.rulebase import rules_with


class SlowRule(Exception):
    """A new rule's pattern ran out of time on a stored report."""


@dataclass(frozen=True)
class Comparison:
    before: RuleBase
    after: RuleBase
    # Only the rules that go and come. Most reports match neither, and are spared the whole base.
    going: RuleBase
    coming: RuleBase

    @classmethod
    def of(cls, backtest: Backtest, saved: dict[str, str]) -> "Comparison":
        new = {fields["name"]: fields["yaml"] for fields in backtest.rules}
        kept = {name: text for name, text in saved.items() if name != backtest.replaces}
        before, after = rules_with(saved), rules_with(kept | new)
        going = [before.entries[name] for name in {*new, backtest.replaces} if name in before.entries]
        return cls(before, after, RuleBase(going), RuleBase(after.entries[name] for name in new))

    def effect_on(self, facts: Facts) -> Effect | None:
        """Raises SlowRule."""
        alone = diagnose(facts, self.coming)
        if notices := [notice for notice in alone.notices if notice not in facts.notices]:
            raise SlowRule(notices[0])
        matches = _uses(alone, self.coming)
        if not matches and not (self.going.entries and _uses(diagnose(facts, self.going), self.going)):
            return None
        before, after = diagnose(facts, self.before), diagnose(facts, self.after)
        kind = self._kind(before, after)
        if not matches and kind in (Effect.Kind.SAME, Effect.Kind.OUTRANKED):
            return None
        return Effect(kind=kind, matches=matches, before=_rule_of(before), after=_rule_of(after))

    def _kind(self, before: Diagnosis, after: Diagnosis) -> Effect.Kind:
        old, new = _rule_of(before), _rule_of(after)
        if old != new:
            was, now = specific_match(before), specific_match(after)
            if bool(was) != bool(now):
                return Effect.Kind.EXPLAINS if now else Effect.Kind.LOSES
            return Effect.Kind.REPLACES
        if (before.matches, before.action, before.root_cause) != (after.matches, after.action, after.root_cause):
            return Effect.Kind.REWORDS
        if before.warnings != after.warnings:
            return Effect.Kind.WARNS
        return Effect.Kind.SAME if _uses(after, self.coming) else Effect.Kind.OUTRANKED


def _uses(diagnosis: Diagnosis, rules: RuleBase) -> bool:
    found = [*diagnosis.matches, *diagnosis.warnings]
    return any(match.rule in rules.entries and match.confidence != "low" for match in found)


def _rule_of(diagnosis: Diagnosis) -> str:
    match = explaining_match(diagnosis)
    return match.rule if match else ""
