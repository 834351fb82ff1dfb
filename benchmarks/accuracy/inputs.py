"""The incidents under a folder: labelled cases, plain logs, and the examples of rule files."""

import io
from collections.abc import Iterator
from pathlib import Path

import yaml

from triage import Diagnosis, UnreadableLog
from triage.analysis.stages import analyze_streams

Files = list[tuple[str, bytes]]

LABEL = "expected.json"
_LOG_ENDINGS = (".log", ".out", ".err", ".txt", ".md")


def diagnose(files: Files) -> Diagnosis | None:
    try:
        return analyze_streams((name, io.BytesIO(content)) for name, content in files)
    except UnreadableLog:
        return None


def files_of_case(folder: Path) -> Files:
    return [(path.name, path.read_bytes()) for path in (folder / "input.log", *sorted(folder.glob("input-*")))]


def incidents(root: Path) -> Iterator[tuple[str, Files]]:
    for path in sorted(root.rglob("*")):
        name = f"{root.name}/{path.relative_to(root)}"
        if path.name == LABEL:
            yield name.removesuffix(f"/{LABEL}"), files_of_case(path.parent)
        elif path.suffix == ".yaml" and root.name == "rules":
            yield from _examples(path)
        elif path.suffix in _LOG_ENDINGS and not (path.with_name(LABEL).exists() or path.name.endswith(".thread.md")):
            yield name, [(path.name, path.read_bytes())]


def _examples(rule_file: Path) -> Iterator[tuple[str, Files]]:
    for rule in yaml.load(rule_file.read_bytes(), yaml.CSafeLoader):
        for kind, examples in rule.get("examples", {}).items():
            for index, example in enumerate(examples):
                yield f"rules/{rule['id']}/{kind}/{index}", [("log", example.encode())]
