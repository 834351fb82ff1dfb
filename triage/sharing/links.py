"""Creates and finds public links. Revoking one deletes it."""

from datetime import timedelta

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.utils import timezone

from triage.issues.models import Issue
from triage.opinions.models import Consultation
from triage.reports.models import Report
from triage.sharing.models import Share


def live_shares() -> QuerySet[Share]:
    return Share.objects.exclude(expires_at__lte=timezone.now())


def shares_of(subject: Report | Issue) -> QuerySet[Share]:
    if isinstance(subject, Issue):
        return live_shares().filter(issue=subject)
    return live_shares().filter(report=subject, issue=None)


def create_share(
    report: Report,
    issue: Issue | None = None,
    *,
    include_log: bool = False,
    consultation: Consultation | None = None,
    lasts: timedelta | None = None,
    user: User | None = None,
) -> Share:
    """Asking twice for the same link without an end gives one link."""
    shows = {"report": report, "issue": issue, "include_log": include_log, "consultation": consultation}
    same = Share.objects.filter(**shows, expires_at=None)
    if lasts is None and (earlier := same.first()):
        return earlier
    expires_at = timezone.now() + lasts if lasts else None
    return Share.objects.create(**shows, expires_at=expires_at, created_by=user)
