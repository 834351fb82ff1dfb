"""What a reader would notice of each diagnosis, stored so that a later run prints only the differences."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from triage import Diagnosis

Answer = dict[str, Any]

_SHOWN_CHARS = 150


def answer_of(diagnosis: Diagnosis | None) -> Answer:
    if diagnosis is None:
        return {"outcome": "unreadable"}
    answer = {
        "outcome": diagnosis.outcome,
        "phase": diagnosis.phase,
        "engine": diagnosis.engine.name,
        "version": diagnosis.engine.version,
        **(asdict(diagnosis.root_cause) if diagnosis.root_cause else {}),
        "fingerprint": diagnosis.fingerprint,
        "action": diagnosis.action,
        "matches": [f"{match.rule} {match.confidence}" for match in diagnosis.matches],
        "fixes": [fix.change or fix.id for match in diagnosis.matches[:1] for fix in match.fixes],
        "warnings": [warning.rule for warning in diagnosis.warnings],
        "runs": [run.outcome for run in diagnosis.runs],
        "args": diagnosis.args,
        "backend": diagnosis.backend,
        "environment": asdict(diagnosis.environment),
    }
    return json.loads(json.dumps(answer))


def differences(old: Answer, new: Answer, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Each field that differs, with its two values."""
    for field in old | new:
        before, after = old.get(field), new.get(field)
        if isinstance(before, dict) and isinstance(after, dict):
            yield from list(differences(before, after, f"{prefix}{field}."))[:3]
        elif before != after:
            yield prefix + field, f"{json.dumps(before)[:_SHOWN_CHARS]} -> {json.dumps(after)[:_SHOWN_CHARS]}"
