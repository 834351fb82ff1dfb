import json
from datetime import UTC, timedelta
from functools import cached_property
from typing import Any

from django.contrib.auth.models import User
from django.db import models
from django.db.models.functions import Now
from django.urls import reverse
from django.utils import timezone

from triage.analysis.diagnosis import Diagnosis
from triage.analysis.facts import Facts
from triage.analysis.records import from_json
from triage.projects.keys import new_id
from triage.projects.models import Project, Token

# Raise it when redaction, or the search for names to mask, finds more: all that is stored is then cleaned again.
CLEANING_VERSION = 2


def current_cleaning() -> int:
    return CLEANING_VERSION


class UtcDay(models.Func):
    """Django's own date functions call Python on SQLite, so no column can be generated from them."""

    template = "(%(expressions)s AT TIME ZONE 'UTC')::date"

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="substr(%(expressions)s, 1, 10)", **context)


class SqliteIndex(models.Index):
    """For one that holds long texts, which PostgreSQL's entries cannot."""

    def create_sql(self, model: Any, schema_editor: Any, using: str = "", **options: Any) -> Any:
        is_wanted = schema_editor.connection.vendor == "sqlite"
        return super().create_sql(model, schema_editor, using, **options) if is_wanted else "SELECT 1"


class FitsIndex(models.Func):
    """Of a text. PostgreSQL's entries hold 2,704 bytes."""

    template = "(octet_length(%(expressions)s) <= 2500)"
    output_field = models.BooleanField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        return self.as_sql(compiler, connection, template="(length(%(expressions)s) <= 2500)", **context)


SHORT_TEXT = models.Q(FitsIndex("search_text"))
_IN_TOTALS = {"occurred_at", "deployment", "outcome", "issue", "issue_id", "category", "explained"}


class Reports(models.QuerySet["Report"]):
    """Whoever changes what a day's totals count holds `lock_project`, so that the sweeper cannot store them stale."""

    def update(self, **changes: Any) -> int:
        if "occurred_at" in changes:
            StoredDay.objects.filter(project__in=self.values("project")).delete()
        elif not _IN_TOTALS.isdisjoint(changes):
            self.forget_totals()
        return super().update(**changes)

    def delete(self) -> tuple[int, dict[str, int]]:
        self.forget_totals()
        return super().delete()

    def forget_totals(self) -> None:
        StoredDay.objects.filter(project__in=self.values("project"), day__in=self.values("occurred_on")).delete()


class Report(models.Model):
    """One upload. The row is narrow, since lists and charts scan it; the large documents are in Analysis."""

    LEASE = timedelta(seconds=20)  # A worker renews it; one that has died loses the report after this long.

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        ERROR = "error"

    class DatedBy(models.TextChoices):
        SENDER = "sender"
        LOG = "log"
        CLOCK = "clock"  # The log's, which names no zone and is read as UTC.
        UPLOAD = "upload"

    id = models.CharField(primary_key=True, max_length=16, default=new_id, editable=False)
    project = models.ForeignKey(Project, models.CASCADE, related_name="reports", db_index=False)
    token = models.ForeignKey(Token, models.SET_NULL, null=True, related_name="reports")
    uploader = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)  # Of the upload. Retention and jobs go by it.
    occurred_at = models.DateTimeField(default=timezone.now, db_default=Now())  # Of the run. History goes by it.
    occurred_on = models.GeneratedField(
        expression=UtcDay("occurred_at"), output_field=models.DateField(), db_persist=True
    )
    dated_by = models.CharField(max_length=6, choices=DatedBy, default=DatedBy.UPLOAD, db_default=DatedBy.UPLOAD)
    is_backfill = models.BooleanField(default=False, db_default=False)  # It came too late to be news.
    name = models.CharField(max_length=255)  # The first file's.
    labels = models.JSONField(default=dict)
    printed = models.JSONField(default=dict, db_default={})  # The image, node and commit that the log names.
    size = models.BigIntegerField(default=0)  # Bytes of clean text in all files.
    content_digest = models.CharField(max_length=64, blank=True)
    idempotency_digest = models.CharField(max_length=64, blank=True)
    # What cleaning found, which the clean log no longer shows.
    redactions = models.JSONField(default=list)
    notices = models.JSONField(default=list)
    cleaning_version = models.PositiveIntegerField(default=current_cleaning, db_default=0)
    log_deleted_at = models.DateTimeField(null=True)

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    error = models.TextField(blank=True)
    attempts = models.PositiveSmallIntegerField(default=0)
    is_slow = models.BooleanField(default=False, db_default=False)  # It has used up its trial: see pipeline.lanes.
    lease_holder = models.CharField(max_length=16, blank=True)
    lease_until = models.DateTimeField(null=True)  # When the sweeper steps in; null once finished.
    queued_at = models.DateTimeField(default=timezone.now)  # When it was acknowledged, or retried by someone.
    started_at = models.DateTimeField(null=True)  # Of the latest attempt.
    finished_at = models.DateTimeField(null=True)

    # Copied from the diagnosis; empty where it has none.
    issue = models.ForeignKey("issues.Issue", models.SET_NULL, null=True, related_name="reports", db_index=False)
    outcome = models.CharField(max_length=12, blank=True)
    title = models.CharField(max_length=300, blank=True)  # The root cause, in the log's words.
    headline = models.CharField(max_length=300, blank=True)  # The title of the rule that explains it.
    category = models.CharField(max_length=30, blank=True)
    fingerprint = models.CharField(max_length=64, blank=True)
    engine = models.CharField(max_length=30, blank=True)
    version = models.CharField(max_length=100, blank=True)
    model = models.CharField(max_length=255, blank=True)
    gpu = models.CharField(max_length=100, blank=True)
    deployment = models.CharField(max_length=300, blank=True)
    explained = models.BooleanField(default=False)
    rule = models.CharField(max_length=200, blank=True)
    parser_version = models.PositiveIntegerField(default=0)
    rules_digest = models.CharField(max_length=64, blank=True)

    search_text = models.TextField(blank=True, db_default="", default="")  # See triage.reports.search.

    objects = Reports.as_manager()

    class Meta:
        ordering = ["-occurred_at", "-id"]
        indexes = [
            models.Index(fields=["project", "created_at", "id"], name="report_list"),
            models.Index(fields=["project", "occurred_at", "id"], name="report_history"),
            models.Index(
                fields=["project", "outcome", "occurred_at", "category", "explained", "engine", "issue"],
                name="report_charts",
            ),
            models.Index(fields=["project", "deployment", "outcome", "occurred_at"], name="report_baseline"),
            models.Index(fields=["project", "deployment", "occurred_on", "outcome", "issue"], name="report_grid"),
            models.Index(fields=["issue", "created_at", "id"], name="report_of_issue"),
            models.Index(fields=["issue", "occurred_at", "id"], name="report_issue_history"),
            models.Index(fields=["issue", "deployment", "occurred_at"], name="report_onset"),
            SqliteIndex(fields=["project", "occurred_at", "id", "issue", "search_text"], name="report_search"),
            models.Index(fields=["issue", "id", "search_text"], condition=SHORT_TEXT, name="report_short_text"),
            models.Index(fields=["issue"], condition=~SHORT_TEXT, name="report_long_text"),
            models.Index(fields=["lease_until"], condition=models.Q(lease_until__isnull=False), name="report_lease"),
            models.Index(fields=["finished_at"], name="report_metrics"),
            models.Index(
                fields=["project", "created_at"], condition=models.Q(log_deleted_at=None), name="report_retention"
            ),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["token", "idempotency_digest"],
                condition=~models.Q(idempotency_digest=""),
                name="one_report_for_each_key",
            )
        ]

    def __str__(self) -> str:
        return self.title or self.name

    def save(self, *args: Any, **options: Any) -> None:
        if self.outcome and not _IN_TOTALS.isdisjoint(options.get("update_fields") or _IN_TOTALS):
            days = models.Q(day=self.occurred_at.astimezone(UTC).date()) | models.Q(
                day__in=self._row.values("occurred_on")
            )
            StoredDay.objects.filter(days, project=self.project_id).delete()
        super().save(*args, **options)

    def get_absolute_url(self) -> str:
        return reverse("report", args=[self.pk])

    def delete(self, *args: Any, **options: Any) -> tuple[int, dict[str, int]]:
        self._row.forget_totals()
        return super().delete(*args, **options)

    @property
    def _row(self) -> Reports:
        return Report.objects.filter(pk=self.pk)

    @property
    def is_finished(self) -> bool:
        return self.status in (self.Status.DONE, self.Status.ERROR)

    @property
    def is_clean(self) -> bool:
        """If not, it may hold secrets that an earlier release missed, and nothing of it may leave the team."""
        return self.cleaning_version >= CLEANING_VERSION

    @property
    def setup(self) -> dict[str, str]:
        """Its labels, and what the log prints in their stead."""
        return {**self.printed, **self.labels}

    @cached_property
    def diagnosis(self) -> Diagnosis | None:
        return Diagnosis.from_dict(json.loads(self.analysis.diagnosis_json)) if hasattr(self, "analysis") else None

    @cached_property
    def facts(self) -> Facts | None:
        return from_json(Facts, json.loads(self.analysis.facts_json)) if hasattr(self, "analysis") else None


class StoredDay(models.Model):
    """The totals of one day's analysed reports: see triage.reports.days."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="+", db_index=False)
    day = models.DateField()
    issues = models.JSONField()  # Apart, since the list of issues needs nothing else.
    totals = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["project", "day"], name="one_row_for_each_day")]

    def __str__(self) -> str:
        return f"Totals of {self.day}"


class Analysis(models.Model):
    """Kept as text: PostgreSQL's jsonb would reorder the arguments and refuse some escapes that logs hold."""

    report = models.OneToOneField(Report, models.CASCADE, primary_key=True, related_name="analysis")
    diagnosis_json = models.TextField()
    facts_json = models.TextField()

    def __str__(self) -> str:
        return f"Analysis of {self.report_id}"


def facts_without_events(facts_json: str) -> Facts:
    """The events are most of the document, and no rule reads them."""
    return from_json(Facts, json.loads(facts_json) | {"events": []})


class Label(models.Model):
    """`Report.labels` again, as rows, for filters and counts."""

    report = models.ForeignKey(Report, models.CASCADE, related_name="label_rows", db_index=False)
    key = models.TextField()
    value = models.TextField()

    class Meta:
        # Without the key: PostgreSQL's entries hold 2,704 bytes, and a key and a value can have 2,000 each.
        indexes = [models.Index(fields=["value", "report"], name="label_filter")]
        constraints = [models.UniqueConstraint(fields=["report", "key"], name="one_value_for_each_label")]

    def __str__(self) -> str:
        return f"{self.key}={self.value}"


class ReportFile(models.Model):
    """One clean file of a report. triage.reports.logs writes and reads its text."""

    report = models.ForeignKey(Report, models.CASCADE, related_name="files")
    name = models.TextField()
    size = models.BigIntegerField(default=0)
    line_count = models.BigIntegerField(default=0)
    storage_key = models.CharField(max_length=100)
    frames = models.JSONField(default=list)  # Of logs.Frame.

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.name


class Leftover(models.Model):
    """Stored text that no report owns: that of an upload under way, or of a deletion that is not complete."""

    prefix = models.CharField(max_length=100)  # Of its files' storage keys, up to the last hyphen.
    due_at = models.DateTimeField()  # When the sweeper removes it.

    def __str__(self) -> str:
        return self.prefix
