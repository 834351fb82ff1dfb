"""Holds a request until its report is finished, without starving the other requests."""

import threading
import time

from django.conf import settings

from triage.reports.connections import current_peer, release_connection
from triage.reports.models import Report

MAX_WAITERS = 96  # In one process. Each asks the database again and again.
LONGEST_PAUSE_SECONDS = 1.0

stopping = threading.Event()  # Set by a web process that is about to end.
_places = threading.BoundedSemaphore(MAX_WAITERS)


def wait_until_finished(report: Report, seconds: float) -> None:
    """Returns at once when all places are taken; the client then asks again, as after any wait that ran out."""
    if report.is_finished or not _places.acquire(blocking=False):
        return
    try:
        if peer := current_peer.get():
            peer.step_aside()
        started = time.monotonic()
        deadline = started + min(seconds, settings.LIMITS.wait_seconds)
        unfinished = Report.objects.filter(pk=report.pk, finished_at=None)
        while (now := time.monotonic()) < deadline:
            release_connection()
            # Most answers come within moments; the longer one takes, the less often we ask.
            stopping.wait(min(0.02 + (now - started) / 5, LONGEST_PAUSE_SECONDS, deadline - now))
            if stopping.is_set() or not unfinished.exists():
                return
    finally:
        _places.release()
