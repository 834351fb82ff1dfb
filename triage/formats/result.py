"""What a format is given to show."""

from dataclasses import dataclass

from triage.analysis.changes import Change
from triage.analysis.diagnosis import Diagnosis
from triage.formats.opinion import Opinion


@dataclass(frozen=True)
class Result:
    name: str  # Of the files or the command.
    diagnosis: Diagnosis
    url: str | None = None  # Of the report, once uploaded.
    changes: list[Change] | None = None  # None when there is no healthy run to compare with.
    why: bool = False  # Also show how the cause was chosen.
    brief: str | None = None  # Only when asked for, since it takes a second reading of the log.
    opinion: Opinion | None = None


@dataclass(frozen=True)
class Unread:
    """One of several inputs, for which there is no diagnosis."""

    name: str
    error: str
    our_fault: bool = False
