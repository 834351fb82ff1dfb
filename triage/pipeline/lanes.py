"""Keeps one process of each worker free for quick logs, however many slow ones wait.

Size tells only half of what a log costs. So any other log may begin anywhere, but once it has used its trial it needs
a place in the slow lane. If there is none, it is broken off and waits for one.
"""

import fcntl
import signal
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import FrameType
from typing import IO

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone

from triage.pipeline.leases import OFFER_AGAIN_AFTER
from triage.reports.models import Report

LARGE_BYTES = 4 * 2**20  # Slow without a trial.
TRIAL_SECONDS = 0.3  # Of CPU, so that a busy machine makes no log slow.
WARM_UP_SECONDS = 0.3  # More for a process's first trial, which also compiles patterns.
FAR_SMALLER = 8  # Times.
MOST_LET_AHEAD = 20

_STATELESS = ("triage.analysis.", "triage.sharing.")
_SLOW = Q(size__gte=LARGE_BYTES) | Q(is_slow=True)

_places = 0
_locks: IO[bytes] | None = None
_is_warm = False


class NoPlace(BaseException):
    """Breaks off a trial. It is no Exception, so that the analysis cannot take it for one of its own."""


def share_places(processes: int) -> None:
    """Before the pool forks. A place is a lock on one byte of a file, since that ends with a killed process."""
    global _places, _locks
    _places, _locks = max(1, processes - 1), tempfile.TemporaryFile(dir=settings.FILE_UPLOAD_TEMP_DIR)  # noqa: SIM115


class SlowLane:
    """This process's claim on a place, for one report."""

    def __init__(self) -> None:
        self.is_entered = False

    def enter(self) -> bool:
        self.is_entered = self.is_entered or _locks is None or any(_take(_locks, place) for place in range(_places))
        return self.is_entered

    def close(self) -> None:
        if _locks is not None:
            fcntl.lockf(_locks, fcntl.LOCK_UN)

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Raises NoPlace in the analysis, if that takes long and the lane is full."""
        global _is_warm
        if _locks is None or self.is_entered:
            yield
            return
        seconds, _is_warm = TRIAL_SECONDS + (0 if _is_warm else WARM_UP_SECONDS), True
        signal.signal(signal.SIGVTALRM, self._trial_is_over)
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 0.01)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)

    def _trial_is_over(self, number: int, frame: FrameType | None) -> None:
        if self.enter():
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        elif frame and _can_break_off(frame):
            raise NoPlace


def is_slow(report_id: str) -> bool:
    return Report.objects.filter(_SLOW, pk=report_id).exists()


def leave_queued(report_id: str) -> None:
    queued = Report.objects.filter(pk=report_id, status=Report.Status.QUEUED)
    queued.update(lease_until=timezone.now() + OFFER_AGAIN_AFTER)


def longest_waiting() -> str | None:
    # Not one that was tried just now and handed back: that would spin for as long as the storage is down.
    waiting = _waiting().filter(_SLOW).exclude(started_at__gt=timezone.now() - Report.LEASE)
    return waiting.order_by("queued_at").values_list("pk", flat=True).first()


def let_ahead_of(report_id: str) -> Iterator[str]:
    """Far smaller logs that came later, since many trials in a row would add up to a long wait."""
    size = _waiting().filter(~_SLOW, pk=report_id).values_list("size", flat=True).first()
    if size is None:
        return
    smaller = _waiting().filter(~_SLOW, size__lt=size // FAR_SMALLER, started_at=None).order_by("size")
    for _ in range(MOST_LET_AHEAD):
        if not (smallest := smaller.values_list("pk", flat=True).first()):
            return
        yield smallest


def _waiting() -> QuerySet[Report]:
    return Report.objects.filter(lease_until__isnull=False, status=Report.Status.QUEUED, attempts=0)


def _can_break_off(frame: FrameType) -> bool:
    """Only in our own reading of the text: not in the middle of a query, a download or an import."""
    modules = [caller.f_globals.get("__name__", "") for caller, _ in traceback.walk_stack(frame)]
    return modules[0].startswith(_STATELESS) and not any("importlib" in module for module in modules)


def _take(locks: IO[bytes], place: int) -> bool:
    with suppress(BlockingIOError, PermissionError):
        fcntl.lockf(locks, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, place)
        return True
    return False
