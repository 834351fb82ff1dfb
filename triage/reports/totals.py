"""Adds a finished report to the totals that /metrics gives."""

from django.db.models import F

from triage.projects.models import AnalysisTotal
from triage.reports.models import Report


def count_in_totals(report: Report) -> None:
    """Call it with the project locked."""
    end = report.finished_at or report.queued_at
    AnalysisTotal.objects.get_or_create(project_id=report.project_id)
    AnalysisTotal.objects.filter(project=report.project_id).update(
        reports=F("reports") + 1,
        # Two machines' clocks can differ.
        report_seconds=F("report_seconds") + max(0, (end - report.queued_at).total_seconds()),
        analysis_seconds=F("analysis_seconds") + max(0, (end - (report.started_at or end)).total_seconds()),
    )
