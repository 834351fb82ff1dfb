"""The forms that a step of the policy takes."""

from collections.abc import Callable
from functools import cached_property
from typing import Generic, NamedTuple, TypeVar

from msgspec import Struct

from triage.analysis.diagnosis import Role
from triage.analysis.findings.finding import Finding
from triage.analysis.incident.timeline import Timeline, is_uncaught

F = TypeVar("F", bound=Callable[..., object])


class Step(NamedTuple):
    name: str
    reason: str
    role: Role | None = None  # Of an error that it excuses. Without one, it shields the error from later excuses.
    explains: bool = False  # What it prefers is the reason for what it beats, and may have a reason in turn.


class Steps(list[tuple[Step, F]], Generic[F]):
    """In the order in which they are defined. Each is named for its function."""

    def step(self, reason: str, role: Role | None = None, *, explains: bool = False) -> Callable[[F], F]:
        def add(function: F) -> F:
            self.append((Step(function.__name__.replace("_", "-"), reason, role, explains), function))
            return function

        return add


class Contest(Struct, dict=True):
    run: Timeline
    live: list[Finding]  # The errors that have no excuse.
    excused: dict[Finding, Step]
    leaders: list[Finding]  # Those that no step has beaten so far.
    explained: list[Finding] = []

    @cached_property
    def death(self) -> Finding | None:
        return next((error for error in self.live if error.fatal or is_uncaught(error)), None)

    @property
    def leader(self) -> Finding:
        return self.leaders[0]
