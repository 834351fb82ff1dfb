"""The one table of limits. Each is set by the variable TRIAGE_MAX_ plus its name in capitals."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields

from triage.analysis.errors import LimitExceeded


def _about(unit: str, reason: str) -> dict[str, str]:
    return {"unit": unit, "reason": reason}


@dataclass(frozen=True)
class Limits:
    text_bytes: int = field(
        default=1024**3,
        metadata=_about("bytes of text in a report", "Counted after unpacking, so it also stops decompression bombs."),
    )
    archive_files: int = field(
        default=2000,
        metadata=_about("files in a report", "Enough for a log from every rank of a large job."),
    )
    archive_depth: int = field(
        default=6,
        metadata=_about("nested layers of packing", "A .tar.gz is two. Stops archives that contain themselves."),
    )
    redaction_seconds: int = field(
        default=5,
        metadata=_about(
            "CPU seconds for each megabyte in the search for secrets",
            "A log needs a few milliseconds, or two seconds with a secret on each line. "
            "Stops text that is made to be slow.",
        ),
    )
    labels: int = field(
        default=50,
        metadata=_about("labels on a report", "Each is indexed, for filters."),
    )
    label_length: int = field(
        default=500,
        metadata=_about("characters in a label's name or value", "Fits an image reference with its digest."),
    )
    events: int = field(
        default=1000,
        metadata=_about("events kept for a report", "Keeps a diagnosis small enough to store and to show."),
    )
    requests_per_minute: int = field(
        default=6000,
        metadata=_about("requests a minute for each token", "Lets a fleet crash at once, but not a loop run wild."),
    )
    wait_seconds: int = field(
        default=60,
        metadata=_about("seconds that an upload may wait for its diagnosis", "A waiting request holds a web thread."),
    )
    parsed_line_chars: int = field(
        default=65536,
        metadata=_about("characters of a line that are parsed", "Fits any dump of arguments. The log keeps the rest."),
    )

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
