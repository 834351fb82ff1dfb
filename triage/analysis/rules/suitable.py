"""Keeps advice to this hardware, this program, and what the log does not show already."""

from dataclasses import replace
from functools import cache

from triage.analysis.catalog import PROFILES, profile_of
from triage.analysis.catalog.files import catalog_data
from triage.analysis.diagnosis import EngineName, Fix
from triage.analysis.records import from_json
from triage.analysis.rules.conditions import Fit, Scene, fit_fix
from triage.analysis.rules.model import Rule, When
from triage.analysis.rules.patterns import search_catalogs


@cache
def _unsuitable() -> list[tuple[str, When, str | None]]:
    rows = catalog_data()["advice"]["unsuitable"]
    return [(row["says"], from_json(When, row["when"]), row.get("instead")) for row in rows]


def suited(advice: str, scene: Scene) -> str | None:
    """None if it is of no use here. Raises TimeoutError."""
    for says, when, instead in _unsuitable():
        if (hit := search_catalogs(says, advice)) and fit_fix(when, Fit(scene, scene.engine)):
            if instead is None:
                return None
            advice = advice.replace(hit.group(), instead)
    return advice


def suited_fixes(rule: Rule, fixes: list[Fix], scene: Scene) -> list[Fix]:
    kept = []
    for fix in fixes:
        text, change = suited(fix.text, scene), fix.change and suited(fix.change, scene)
        if text and (change or not fix.change):
            # Without its source, nothing backs a status.
            is_foreign = _is_another_engines(fix.source, scene.engine, rule)
            fix = replace(fix, source="", status="untested") if is_foreign else fix
            kept.append(replace(fix, text=text, change=change))
    return kept


def _is_another_engines(source: str, engine: EngineName, rule: Rule) -> bool:
    """A launcher has none of its own, and an engine shares those of one that it embeds if the rule names both."""
    profile = profile_of(engine)
    own = {engine, *(set(profile.embeds) & set(rule.engines))}
    others = [one.repository for one in PROFILES.values() if one.name not in own and not one.is_launcher]
    is_named = bool(profile.repository) and not profile.is_launcher
    return is_named and any(f"github.com/{other}/".lower() in source.lower() for other in others)
