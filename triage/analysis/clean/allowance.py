"""Bounds the CPU time of redaction, so that no text can hold a web process for long."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import thread_time

from triage.analysis.limits import Limits


class Allowance:
    """One for each incident. Skipping the search would let a secret through, so the input is refused instead."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._left = self._most = float(limits.redaction_seconds)  # So a small log is never refused.
        self._deadline = 0.0

    @contextmanager
    def spent_on(self, size: int) -> Iterator[None]:
        self._deadline = thread_time() + self._left + self._limits.redaction_seconds * size / 10**6
        try:
            yield
        except TimeoutError:  # Of a single pattern.
            raise self._limits.exceeded("redaction_seconds") from None
        self._left = min(self._most, self._deadline - thread_time())

    def check(self) -> None:
        if thread_time() > self._deadline:
            raise self._limits.exceeded("redaction_seconds")
