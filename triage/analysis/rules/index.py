"""The rule base as plain data: enough to pick candidates, with each rule packed until it is needed."""

import marshal
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from msgspec.structs import astuple

from triage.analysis.cache import MARSHAL_VERSION, cached, digest_of
from triage.analysis.catalog import NEEDS
from triage.analysis.catalog.literals import all_literals, required_literals
from triage.analysis.errors import Fault, RuleError
from triage.analysis.records import from_json
from triage.analysis.rules.model import Rule, listed
from triage.analysis.rules.patterns import Searcher
from triage.analysis.tables import RULES

if TYPE_CHECKING:
    from triage.analysis.rules.loader import Reading, Written


class Entry(Struct, dict=True):
    id: str
    kind: str
    engines: list[str]
    needs: list[str]  # One of these must be in the root cause or, for a warning, in an event.
    literals: list[str]  # Every run of plain text in its patterns, in lower case.
    sayings: list[list[str]]  # The plain words of its examples' errors, to measure nearness by.
    packed: bytes  # The rule's fields, and what each of its patterns needs.

    @cached_property
    def rule(self) -> Rule:
        data, needs = marshal.loads(self.packed)
        NEEDS.update(needs)
        return from_json(Rule, data)

    def may_be_for(self, engine: str) -> bool:
        return not self.engines or engine in self.engines or engine == "unknown"


def rule_files(path: Path, label: Path | None = None) -> dict[str, bytes]:
    """The content of a rule file, or of those under a folder, by the name that a fault should show."""
    try:
        if not path.is_dir():
            return {str(path): path.read_bytes()}
        found = (file for file in sorted(path.rglob("*.y*ml")) if file.suffix in (".yaml", ".yml") and file.is_file())
        names = ((file.relative_to(path), file) for file in found)
        # A mounted ConfigMap holds each file a second time, in a hidden folder.
        shown = ((name, file) for name, file in names if not any(part.startswith(".") for part in name.parts))
        return {str((label or path) / name): file.read_bytes() for name, file in shown}
    except OSError as error:
        raise RuleError(Fault(str(error.filename or path), 1, f"cannot be read: {error.strerror}")) from error


def read_sources(sources: Mapping[str, str | bytes]) -> "Reading":
    from triage.analysis.rules.loader import Reading  # Needs pydantic, which would double the start-up time.

    return Reading(sources)


def index_folder(folder: Path, files: dict[str, bytes]) -> tuple[list[Entry], list[Fault], str]:
    """The entries of the usable rules, the faults of the others, and a digest of the content."""

    def build() -> tuple[list[tuple[Any, ...]], list[tuple[Any, ...]]]:
        reading = read_sources(files)
        return [astuple(entry_of(written)) for written in reading.rules.values()], [*map(tuple, reading.faults)]

    # An index holds only for the code that built it.
    code = [*sorted(Path(__file__).parent.glob("*.*")), Path(__file__).parents[1] / "catalog/literals.py"]
    digest = digest_of(files.values())
    key = digest_of([digest.encode(), *map(Path.read_bytes, code), ascii([*files]).encode()])
    entries, faults = cached(folder, key, build)
    return [Entry(*entry) for entry in entries], [Fault(*fault) for fault in faults], digest


def entry_of(written: "Written") -> Entry:
    rule = written.rule
    patterns = rule.when.error if rule.kind == "cause" else rule.when.event
    each_needs = [required_literals(pattern) for pattern in listed(patterns)]
    needs = sorted({literal for need in each_needs for literal in need}) if all(each_needs) else []
    literals = sorted({literal.lower() for pattern in rule.patterns for literal in all_literals(pattern)})
    packed = marshal.dumps(written.packed, MARSHAL_VERSION)
    return Entry(rule.id, rule.kind, list(rule.engines), needs, literals, _sayings(rule), packed)


def inert_entry(rule_id: str, data: dict[str, Any]) -> Entry:
    """Of no kind and with no sayings, so that it can be shown but is never a candidate."""
    return Entry(rule_id, "", [], [], [], [], marshal.dumps((data, {})))


def plain_words(error: str) -> str:
    """An error's wording, without the type, numbers, paths and names that differ between reports of it."""
    error = re.sub(r"^.{0,200}?\b[\w.]*(?:Error|Exception): ", "", error[:1000])
    error = RULES.STOCK_PHRASES.sub("", error)
    words = (word.strip("\"'`()[]{}<>,.:;!?") for word in error.lower().split())
    return " ".join([word for word in words if re.fullmatch(r"[a-z][a-z_'-]+", word)][:30])


def _sayings(rule: Rule) -> list[list[str]]:
    sayings, searcher = set(), Searcher()
    examples = rule.examples.matches if (rule.kind, rule.confidence) == ("cause", "high") else []
    with suppress(TimeoutError):
        for line, pattern in product("\n".join(examples).splitlines(), listed(rule.when.error)):
            if hit := searcher.search(pattern, line):
                sayings.add(plain_words(re.split(r"[:\]] ", line[: hit.start()])[-1] + line[hit.start() :]))
    return [saying.split() for saying in sorted(sayings)]
