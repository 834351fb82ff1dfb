"""A model's opinion, once it has been checked. Its texts are untrusted; only `change` and `command` are ours."""

from dataclasses import dataclass

from triage.analysis.diagnosis import Location

TITLE = "Second opinion"
CAVEAT = "A model's opinion, with no source. Its settings, versions and lines were checked; its reasoning was not."
NO_FIX = "It gave no fix that passed the check."


@dataclass
class OpinionFix:
    text: str
    change: str | None
    command: str | None
    notes: list[str]  # What the check dropped from it or doubts, and why.


@dataclass
class Opinion:
    model: str
    cause: str
    fixes: list[OpinionFix]
    evidence: list[Location]  # The lines that it cites, where they say what it quotes.
    notes: list[str]  # The same for its cause and its lines, and the fixes that were dropped whole.
