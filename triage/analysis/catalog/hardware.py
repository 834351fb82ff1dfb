"""The kind of accelerator that a run used. The patterns are in fixtures/catalog/hardware.yaml."""

from collections.abc import Sequence
from functools import cache
from typing import Any, Literal

import re2

from triage.analysis.catalog.files import catalog_data
from triage.analysis.facts import RunFacts

Hardware = Literal["cuda", "rocm", "ascend", "xpu", "metal", "cpu", "other", "unknown"]


def hardware_of(run: RunFacts) -> Hardware:
    environment, failure = run.environment, run.failure
    shown: dict[str, Sequence[object]] = {
        "gpus": environment.gpus,
        "device": [run.backend.get("device"), run.args.get("device")],
        "setup": [
            run.launch and run.launch.image,
            *(f"{name}=={version}" for name, version in environment.packages.items() if name.startswith("torch")),
            *(name for name, value in environment.env.items() if value not in ("", "0")),
            run.backend.get("attention"),
        ],
        "words": [*([failure.text, *failure.frames] if failure else []), *(one.text for one in run.statements)],
    }
    table: dict[str, dict[Hardware, str]] = catalog_data()["hardware"]
    for source, kinds in table.items():
        text = "\n".join(map(str, filter(None, shown[source]))).lower().encode(errors="ignore")
        if text and (hits := _any_kind(source).Match(text)):
            return list(kinds)[int(min(hits))]
    return "cuda" if environment.driver or environment.cuda else "unknown"


@cache
def _any_kind(source: str) -> Any:
    """One pass over the text for all kinds."""
    patterns = re2.Set.SearchSet()
    for pattern in catalog_data()["hardware"][source].values():
        patterns.Add(f"(?m){pattern}")
    patterns.Compile()
    return patterns
