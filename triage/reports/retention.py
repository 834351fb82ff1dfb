"""Deletes the logs that are past their project's retention period. Reports, diagnoses and counts stay."""

from datetime import timedelta

from django.db import transaction
from django.dispatch import Signal
from django.utils import timezone

from triage.projects.members import lock_project
from triage.projects.models import Project
from triage.reports.leftovers import disown_text, remove_text
from triage.reports.models import Report, ReportFile
from triage.reports.room import make_room

BATCH = 100  # Uploads to the project are counted between batches.

logs_expired = Signal()  # With `report_ids`, in the transaction, for the apps above that hold copies of log text.


def delete_expired_logs() -> None:
    for project_id in list(Project.objects.exclude(retention_days=None).values_list("pk", flat=True)):
        while _delete_batch(project_id):
            pass


def _delete_batch(project_id: int) -> bool:
    with transaction.atomic():
        lock_project(project_id)
        # Read each time, so that an owner who mistyped the period can still stop it.
        days = Project.objects.get(pk=project_id).retention_days
        if days is None:
            return False
        now = timezone.now()
        expired = Report.objects.filter(
            project=project_id,
            log_deleted_at=None,
            created_at__lt=now - timedelta(days=days),
            finished_at__isnull=False,  # However long a log has waited, it gets its diagnosis first.
        )
        ids = list(expired.select_for_update().values_list("pk", flat=True)[:BATCH])
        if ids:
            make_room()
        Report.objects.filter(pk__in=ids).update(log_deleted_at=now)
        if ids:
            logs_expired.send(Report, report_ids=ids)
        rows = ReportFile.objects.filter(report__in=ids)
        files = list(rows)
        leftovers = disown_text(files)
        rows.delete()
    remove_text(files, leftovers)
    return bool(ids)
