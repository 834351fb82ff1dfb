"""The stages in a row: clean, lines, findings, incident, rules."""

import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from triage.analysis.clean import Cleaner
from triage.analysis.diagnosis import Diagnosis, Redaction
from triage.analysis.errors import UnreadableLog
from triage.analysis.facts import Facts
from triage.analysis.findings import Reading
from triage.analysis.incident import explain
from triage.analysis.limits import Limits
from triage.analysis.rules import RuleBase, diagnose, load_rules
from triage.analysis.rules.ranking import is_known_error
from triage.analysis.text import LogFile

# Raise it when a change to the parser should re-analyse stored reports.
PARSER_VERSION = 4
_HELD_BYTES = 48 * 1024**2  # More than the server allows itself, which reads many logs at once.


def analyze_streams(named: Iterable[tuple[str, BinaryIO]], rules: RuleBase | None = None) -> Diagnosis:
    return diagnose(_facts_of_streams(named), rules or load_rules())


def facts_of_text(text: str, name: str = "log") -> Facts:
    return _facts_of_streams([(name, io.BytesIO(text.encode(errors="replace")))])


def find_facts(files: Iterable[LogFile], limits: Limits | None = None) -> Facts:
    limits = limits or Limits.from_env()
    return explain((Reading(file, limits, is_known_error) for file in files), limits.events)


def with_notes(facts: Facts, redactions: list[Redaction], notices: list[str]) -> Facts:
    """Adds what the cleaning noted."""
    return replace(facts, redactions=redactions, notices=[*notices, *facts.notices])


def _facts_of_streams(named: Iterable[tuple[str, BinaryIO]]) -> Facts:
    cleaner = Cleaner(held_bytes=_HELD_BYTES)
    facts = find_facts(cleaner.incident(named), cleaner.limits)
    return with_notes(facts, cleaner.redactions, cleaner.notices)


def opened(paths: Iterable[str | os.PathLike[str]]) -> Iterator[tuple[str, BinaryIO]]:
    for path in paths:
        try:
            stream = Path(path).open("rb")  # noqa: SIM115
        except OSError as error:
            raise UnreadableLog(f"Cannot read {path}: {error.strerror}.") from error
        with stream:
            yield Path(path).name, stream
