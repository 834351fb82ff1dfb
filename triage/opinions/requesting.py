"""Decides whether the model is asked. A worker does the asking."""

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from triage.formats.wording import specific_match
from triage.opinions.briefing import has_brief
from triage.opinions.models import Allowance, Consultation
from triage.opinions.showing import consultations_about
from triage.projects.members import lock_project
from triage.reports.models import Report


@transaction.atomic
def request_opinion(report: Report, user: User, *, again: bool) -> Consultation | None:
    """None if the issue already waits for an answer or, unless `again`, has one."""
    lock_project(report.project_id)
    earlier = consultations_about(report)
    if not settings.MODEL or not has_brief(report) or earlier.filter(due_at__isnull=False).exists():
        return None
    if not again and earlier.exclude(advice_json="").exists():
        return None
    earlier.filter(advice_json="").delete()
    return Consultation.objects.create(report=report, asked_by=user)


def request_for_new_issue(report: Report) -> Consultation | None:
    """Under `lock_project`."""
    if not settings.MODEL or not report.diagnosis or specific_match(report.diagnosis):
        return None
    allowance, today = Allowance.objects.filter(project=report.project_id).first(), timezone.now().date()
    used = allowance.used if allowance and allowance.day == today else 0
    if allowance is None or used >= allowance.daily_limit:
        return None
    Allowance.objects.filter(pk=allowance.pk).update(day=today, used=used + 1)
    return Consultation.objects.create(report=report)


def daily_limit(project_id: int) -> int:
    return Allowance.objects.filter(project=project_id).values_list("daily_limit", flat=True).first() or 0


def set_daily_limit(project_id: int, limit: int) -> None:
    Allowance.objects.update_or_create(project_id=project_id, defaults={"daily_limit": limit})
