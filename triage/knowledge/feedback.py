"""What members say of a diagnosis: whether a fix helped, and that the cause is wrong."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Count, Q, QuerySet

from triage.analysis.diagnosis import Event
from triage.formats.safety import printable
from triage.issues.actions import set_state
from triage.issues.grouping import recount
from triage.issues.models import Issue
from triage.knowledge.models import Dispute, Vote
from triage.projects.members import lock_project
from triage.reports.models import Report


@dataclass(frozen=True)
class Tally:
    helped: int = 0
    failed: int = 0
    mine: bool | None = None  # This user's vote on this report.


@transaction.atomic
def cast_vote(report: Report, user: User, rule: str, fix: str, helped: bool | None) -> None:
    """One for each member, report and fix. None takes it back."""
    matches = [*report.diagnosis.matches, *report.diagnosis.warnings] if report.diagnosis else []
    if not any(match.rule == rule and offered.id == fix for match in matches for offered in match.fixes):
        raise ValidationError("This report no longer offers that fix.")
    lock_project(report.project_id)
    Vote.objects.filter(report=report, user=user, rule=rule, fix=fix).delete()
    if helped is not None:
        Vote.objects.create(project_id=report.project_id, report=report, user=user, rule=rule, fix=fix, helped=helped)


def tallies(project_id: int, user_id: int, report_id: str) -> dict[tuple[str, str], Tally]:
    """By rule and fix, over all of the project's reports."""
    yes, no, mine = Q(helped=True), Q(helped=False), Q(user=user_id, report=report_id)
    tests = {"yes": yes, "no": no, "my_yes": yes & mine, "my_no": no & mine}
    fixes = Vote.objects.filter(project=project_id).values_list("rule", "fix")
    rows = fixes.annotate(**{name: Count("pk", filter=test) for name, test in tests.items()})
    return {
        (rule, fix): Tally(helped, failed, bool(my_yes) if my_yes or my_no else None)
        for rule, fix, helped, failed, my_yes, my_no in rows
    }


@transaction.atomic
def dispute_cause(report: Report, user: User, event: Event | None) -> None:
    """Also reopens the issue, since the unexplained view lists only unresolved ones."""
    lock_project(report.project_id)
    report.refresh_from_db()
    dispute = Dispute(report=report, user=user, rule=report.rule)
    if event:
        dispute.file, dispute.line, dispute.end_line = event.file, event.line, event.end_line
        dispute.summary = printable(event.summary)
    dispute.save()
    _set_explained(report, False)
    if report.issue and report.issue.state in (Issue.State.RESOLVED, Issue.State.MUTED):
        set_state(report.issue, Issue.State.OPEN)


@transaction.atomic
def withdraw_dispute(report: Report) -> None:
    lock_project(report.project_id)
    report.refresh_from_db()
    Dispute.objects.filter(report=report).delete()
    _set_explained(report, bool(report.headline))  # Only a specific rule gives one.


def uphold_dispute(report: Report, own_rules: Collection[str]) -> None:
    """After a new diagnosis. Only another rule of the team's own overrules a member."""
    dispute = Dispute.objects.filter(report=report).first()
    if dispute and (report.rule not in own_rules or report.rule == dispute.rule):
        report.explained = False
        report.save(update_fields=["explained"])


def standing_dispute(report: Report) -> Dispute | None:
    """Makes at most one query for each `report` object."""
    return getattr(report, "dispute", None) if report.issue_id and not report.explained else None


def standing_disputes() -> QuerySet[Dispute]:
    return Dispute.objects.filter(report__explained=False, report__issue__isnull=False)


def disputed_issue_ids() -> QuerySet[Dispute, Any]:
    """A subquery: an issue's own `explained` tells only of its latest report."""
    return standing_disputes().values("report__issue")


def _set_explained(report: Report, explained: bool) -> None:
    report.explained = explained
    report.save(update_fields=["explained"])
    if report.issue:
        recount(report.issue)
