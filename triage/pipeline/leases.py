"""Who is working on a report. Brokers lose and repeat messages, so only the row can say."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.db import Error, connection
from django.db.models import F, Q, QuerySet
from django.utils import timezone

from triage.projects.keys import new_id
from triage.reports.models import Report

MAX_ATTEMPTS = 3
OFFER_AGAIN_AFTER = timedelta(seconds=5)  # An outage may be over by then, or another worker may have a place.

logger = logging.getLogger(__name__)


def claim(report_id: str) -> Report | None:
    """The report, now leased to the caller; None if it is finished, gone or in another worker's hands."""
    now, holder = timezone.now(), new_id()
    free = Q(status=Report.Status.QUEUED) | Q(status=Report.Status.RUNNING, lease_until__lt=now)
    Report.objects.filter(free, pk=report_id, attempts__lt=MAX_ATTEMPTS).update(
        status=Report.Status.RUNNING,
        attempts=F("attempts") + 1,
        started_at=now,
        lease_holder=holder,
        lease_until=now + Report.LEASE,
    )
    return Report.objects.select_related("project").filter(pk=report_id, lease_holder=holder).first()


def still_held(report: Report) -> QuerySet[Report]:
    """The report's row, unless the lease has passed to someone else."""
    return Report.objects.filter(pk=report.pk, status=Report.Status.RUNNING, lease_holder=report.lease_holder)


def hand_back(report: Report, **fields: Any) -> None:
    """For an attempt that ended through no fault of the log's. The sweeper sends it again."""
    still_held(report).update(
        status=Report.Status.QUEUED,
        attempts=F("attempts") - 1,
        lease_holder="",
        lease_until=timezone.now() + OFFER_AGAIN_AFTER,
        **fields,
    )


def give_up(reports: QuerySet[Report], reason: str) -> None:
    reports.update(
        status=Report.Status.ERROR, error=reason, lease_holder="", lease_until=None, finished_at=timezone.now()
    )


@contextmanager
def renewing(report: Report) -> Iterator[None]:
    """Keeps the lease for as long as this process lives, so that it can be short and a big log can still take long."""
    finished, row = threading.Event(), still_held(report)

    def renew() -> None:
        while not finished.wait(Report.LEASE.total_seconds() / 4):
            try:
                row.update(lease_until=timezone.now() + Report.LEASE)
            except Error as error:
                logger.warning("Could not renew the lease on report %s: %s", report.pk, error)
            finally:
                connection.close()

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
