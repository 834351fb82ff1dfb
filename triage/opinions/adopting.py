"""Puts the fix of an opinion that worked into the first draft of a rule."""

import re
from collections.abc import Callable
from dataclasses import replace

from triage.analysis.rules import Rule
from triage.asking.check import standing_plans
from triage.opinions.models import Adoption
from triage.reports.models import Report

_LINK = re.compile(r"\w+://\S+")


def with_adopted_fix(rule: Rule, adoption: Adoption, report: Report, mask: Callable[[str], str]) -> Rule:
    advice, facts = adoption.consultation.advice, report.facts
    plans = standing_plans(advice, facts.deciding_run) if advice and facts else []
    if not advice or adoption.fix >= len(plans):
        return rule

    def plain(text: str) -> str:
        """A rule's text has links and placeholders."""
        return _LINK.sub("[link]", mask(text)).replace("{", "{{").replace("}", "}}")

    text, plan = plans[adoption.fix]
    remedy = replace(plan.remedy("what-fixed-it", plain(text), adoption.source), status="confirmed")
    action = "change-config" if plan.flags or plan.unset or plan.env or plan.container else rule.action
    return replace(
        rule, explanation=plain(advice.cause), fixes=[remedy], action="fix-environment" if plan.packages else action
    )
