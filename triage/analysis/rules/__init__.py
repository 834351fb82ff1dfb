"""The last stage: rules against the root cause and the facts, and fixes in the form of the user's launch."""

from collections.abc import Mapping

from triage.analysis.rules.authoring import draft_rule, dump_rules
from triage.analysis.rules.base import RuleBase, load_rules, parse_rules
from triage.analysis.rules.fixes import describe
from triage.analysis.rules.model import Fault, Rule, RuleError
from triage.analysis.rules.similar import tracker_search_url
from triage.analysis.rules.verdict import diagnose

__all__ = [
    "Fault", "Rule", "RuleBase", "RuleError", "check_rules", "describe", "diagnose", "draft_rule", "dump_rules",
    "load_rules", "parse_rules", "tracker_search_url",
]  # fmt: skip


def check_rules(
    sources: Mapping[str, str | bytes], base: RuleBase | None = None, *, shipped: bool = False
) -> list[Fault]:
    """The faults of these rule files (name: YAML), as additions to `base`, by default the shipped rules.

    `shipped` holds them to the shipped rules' standard: near misses, and only settings that the engines have.
    """
    from triage.analysis.rules.check import find_faults

    return find_faults(sources, load_rules() if base is None else base, shipped)
