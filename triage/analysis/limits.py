"""The limits, each set by the variable TRIAGE_MAX_ plus its name in capitals. docs/inputs.md gives their reasons."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields

from triage.analysis.errors import LimitExceeded


def _limit(default: int, unit: str) -> int:
    return field(default=default, metadata={"unit": unit})


@dataclass(frozen=True)
class Limits:
    text_bytes: int = _limit(1024**3, "bytes of text in a report")
    archive_files: int = _limit(2000, "files in a report")
    archive_depth: int = _limit(6, "nested layers of packing")
    redaction_seconds: int = _limit(5, "CPU seconds for each megabyte in the search for secrets")
    labels: int = _limit(50, "labels on a report")
    label_length: int = _limit(500, "characters in a label's name or value")
    events: int = _limit(1000, "events kept for a report")
    requests_per_minute: int = _limit(6000, "requests a minute for each token")
    wait_seconds: int = _limit(60, "seconds that an upload may wait for its diagnosis")
    parsed_line_chars: int = _limit(65536, "characters of a line that are parsed")

    @classmethod
    def from_env(cls, environ: Mapping[str, str] = os.environ) -> "Limits":
        """Raises ValueError, naming the variable, unless each one that is set is a positive whole number."""
        values = {}
        for limit in fields(cls):
            if text := environ.get(cls.variable(limit.name), "").strip():
                if not text.isdecimal() or int(text) < 1:
                    raise ValueError(f"{cls.variable(limit.name)} must be a positive whole number, not {text!r}.")
                values[limit.name] = int(text)
        return cls(**values)

    @staticmethod
    def variable(name: str) -> str:
        return f"TRIAGE_MAX_{name.upper()}"

    def describe(self, name: str) -> str:
        """For example "50 labels on a report (TRIAGE_MAX_LABELS)"."""
        unit = self.__dataclass_fields__[name].metadata["unit"]
        return f"{getattr(self, name):,} {unit} ({self.variable(name)})"

    def exceeded(self, name: str) -> LimitExceeded:
        return LimitExceeded(f"The input is past the limit of {self.describe(name)}.")
