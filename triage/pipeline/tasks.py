"""The Celery tasks. A message holds only a row's id, so losing or repeating one does no harm."""

import logging
import time
from contextlib import closing

from django.db import InterfaceError, OperationalError, close_old_connections

from triage.notifications.models import Delivery
from triage.notifications.sending import start_delivery
from triage.opinions.models import Consultation
from triage.pipeline import lanes
from triage.pipeline.celery import app

PAUSE_AFTER_FAILURE_SECONDS = 3

logger = logging.getLogger(__name__)
_broker_failed_at = float("-inf")


@app.task(name="triage.analyze")  # type: ignore[untyped-decorator]
def analyze(report_id: str) -> None:
    close_old_connections()
    try:
        for smaller in lanes.let_ahead_of(report_id):
            _analyze(smaller)
        _analyze(report_id)
    except (OperationalError, InterfaceError) as error:
        logger.warning("The database failed; the sweeper will send report %s again: %s", report_id, error)


def _analyze(report_id: str) -> None:
    from triage.pipeline.analyze import analyze_report  # Only workers need the parser and the rules.

    with closing(lanes.SlowLane()) as lane:
        if lanes.is_slow(report_id) and not lane.enter():
            lanes.leave_queued(report_id)
            return
        for delivery in analyze_report(report_id, lane.trial):
            wake_for_delivery(delivery)
    if lane.is_entered and (following := lanes.longest_waiting()):
        wake_for_report(following)


@app.task(name="triage.notify")  # type: ignore[untyped-decorator]
def notify(delivery_id: str, attempt: int) -> None:
    start_delivery(delivery_id, attempt)


@app.task(name="triage.consult")  # type: ignore[untyped-decorator]
def consult(consultation_id: str, attempt: int) -> None:
    from triage.opinions.consulting import start_consulting

    start_consulting(consultation_id, attempt)


def wake_for_consultation(consultation: Consultation) -> bool:
    return wake(consult.name, consultation.pk, consultation.attempts)


def wake_for_report(report_id: str) -> bool:
    return wake(analyze.name, report_id)


def wake_for_delivery(delivery: Delivery) -> bool:
    return wake(notify.name, delivery.pk, delivery.attempts)


def wake(task: str, *args: str | int) -> bool:
    """Tells a worker, if the broker is there. While it is not, callers do not each wait for its timeout."""
    global _broker_failed_at
    if time.monotonic() - _broker_failed_at < PAUSE_AFTER_FAILURE_SECONDS:
        return False
    try:
        app.send_task(task, args=args, ignore_result=True)
    except Exception as error:  # Each transport has errors of its own, and none may fail an upload.
        _broker_failed_at = time.monotonic()
        logger.warning("The broker cannot be reached; the sweeper will send the work later: %s", error)
        return False
    return True
