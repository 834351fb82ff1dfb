"""The copy of a report that may leave the team. Public pages and bug reports are built from this alone."""

import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

from triage.analysis.diagnosis import Diagnosis
from triage.analysis.facts import Facts, RunFacts
from triage.analysis.records import from_json
from triage.analysis.rules import tracker_search_url
from triage.knowledge.feedback import standing_dispute
from triage.reports.models import Report
from triage.sharing.masking import Mask, without_addresses

T = TypeVar("T")

MOST_EVENTS = 12
_ACCOUNT_VARIABLES = ("USER", "USERNAME", "LOGNAME", "SUDO_USER", "SLURM_JOB_USER")
_FIXED_WORDS = frozenset({"outcome", "phase", "kind", "role", "category", "action", "confidence", "status", "form"})
_VERSION = re.compile(r"\d+(?:\.\d+)+[\w.+]*")


@dataclass(frozen=True)
class PublicReport:
    diagnosis: Diagnosis
    facts: Facts  # Only what a page takes from them: the launch, the failure, and where each setting stands.
    file_names: dict[str, str]  # A file's own name can tell of hosts, customers and people.
    mask: Mask
    is_disputed: bool

    @property
    def command(self) -> str:
        launch = self.facts.deciding_run.launch
        return " ".join(launch.words) if launch else ""


def public_copy(report: Report, file_names: list[str]) -> PublicReport | None:
    """None until the report has a diagnosis."""
    if report.diagnosis is None or report.facts is None:
        return None
    diagnosis, run, mask = report.diagnosis, report.facts.deciding_run, Mask()
    accounts = [f"USER={diagnosis.environment.env.get(name, '')}" for name in _ACCOUNT_VARIABLES]
    mask.learn("\n".join([*accounts, *file_names, report.analysis.facts_json.replace('", "', "\n")]))
    names = {name: f"log-{number}" if len(file_names) > 1 else "log" for number, name in enumerate(file_names, 1)}

    def masked(value: T) -> T:
        return from_json(type(value), _masked(asdict(value), mask, names))  # type: ignore[call-overload]

    shown = masked(_essentials(diagnosis, report.facts, mask))
    shown_run = masked(RunFacts(run.outcome, run.start, failure=run.failure, launch=run.launch, origins=run.origins))
    # Four-part versions, as NVIDIA's packages have them, read like addresses.
    versions = {name: text for name, text in diagnosis.environment.packages.items() if _VERSION.fullmatch(text)}
    shown.environment.packages |= versions
    shown.engine = replace(shown.engine, name=diagnosis.engine.name)
    if _VERSION.fullmatch(diagnosis.engine.version or ""):
        shown.engine.version = diagnosis.engine.version
    return PublicReport(shown, Facts([shown_run], []), names, mask, standing_dispute(report) is not None)


def _essentials(diagnosis: Diagnosis, facts: Facts, mask: Mask) -> Diagnosis:
    """Errors that the server outlived can quote a user's request, and notices name files."""
    run = next(index for index, each in enumerate(facts.runs) if each is facts.deciding_run)
    events = [event for event in diagnosis.events if event.data.get("run", run) == run]
    events = [event for role in ("root_cause", "consequence") for event in events if event.role == role]
    steps = diagnosis.next_steps
    if failure := facts.deciding_run.failure:  # The search link holds the error's words, encoded.
        engine, words = diagnosis.engine.name, failure.stable_text
        steps = [
            step.replace(tracker_search_url(engine, words), tracker_search_url(engine, mask(words))) for step in steps
        ]
    return replace(
        diagnosis,
        events=events[:MOST_EVENTS],
        runs=[replace(each, root_cause=None, matches=[]) for each in diagnosis.runs],
        next_steps=steps,
        notices=[],
        redactions=[],
    )


def _masked(value: Any, mask: Mask, file_names: dict[str, str]) -> Any:
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, list):
        return [_masked(item, mask, file_names) for item in value]
    if isinstance(value, dict):
        return dict(_masked_items(value, mask, file_names))
    return value


def _masked_items(data: dict[str, Any], mask: Mask, file_names: dict[str, str]) -> Iterator[tuple[str, Any]]:
    for key, value in data.items():
        if key == "file" and "line" in data:
            yield key, file_names.get(str(value), "log")
        elif key in _FIXED_WORDS and isinstance(value, str):
            yield key, without_addresses(value)
        else:
            yield without_addresses(key), _masked(value, mask, file_names)
