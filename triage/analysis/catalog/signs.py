"""A sign is a pattern for a line without its prefixes, and what a line that fits it means."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from msgspec import Struct

from triage.analysis.catalog.literals import anchors_of
from triage.analysis.catalog.meanings import Meaning
from triage.analysis.diagnosis import Category, EngineName, EventKind, Phase

_SPELT_OUT = re.compile(r"(?P<kept>\\.|\{[\d,]*\}|\[(?:[^\]\d]|0-9)*\]|\[\^[^\]]*\])|(?P<set>\[[^\]]*\])|\d")


class Sign(Struct, frozen=True, eq=False, dict=True):
    meaning: Meaning
    pattern: str  # Needs some plain text that all its matches contain, which is searched for first.
    example: str = ""
    owner: str = ""  # The engine in whose entry it stands.
    engine: EngineName | None = None  # The one that it identifies.
    anchors: list[str] = []  # Every match contains one of these.
    number: str | None = None  # A pattern that the group `number` must fit, where that decides a routine line.
    reason: str = ""
    kind: EventKind | None = None
    category: Category | None = None
    phase: Phase | None = None
    explains: str | None = None  # A pattern for the vaguer errors that this line gives the reason for, or excuses.
    until: str | None = None  # A pattern for a later line which shows that the problem has passed.
    values: Mapping[str, Any] = {}  # Backend facts that the line implies.
    routine: bool = False  # So frequent that of a series only the first and the last are read.
    outside: bool = False  # The platform's verdict: it holds wherever in the log it stands.
    planned: bool = False  # For a server that was up, the end that its owner had asked for.
    of_job: bool = False  # The script around the server says that it failed, which says least about why.
    kills_tree: bool = False  # After it the engine kills its own processes, so a SIGKILL says nothing about memory.
    names_the_dead: bool = False  # A wrapper that at least says which process died first.
    relayed: bool = False  # A child got the signal, perhaps from its own parent's clean-up.
    by_owner: bool = False  # A stop that is no failure even before the server is ready.
    brief: bool = False  # What it announces takes a minute at most, so a log that ends with it shows a hang.
    unfinished: bool = False  # Work that has an end is under way.
    at_exit: bool = False  # Printed only once the process has ended.
    blames: bool = False  # The group `subject` is the rank that failed first.
    shared: bool = False  # Other programs print it too, so it does not identify the engine.
    loud: bool = False  # Counts only on a line that has no level or an error's level.

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.pattern)

    @cached_property
    def with_any_digits(self) -> re.Pattern[str] | None:
        """For a pattern that spells out a number, such as an Xid or an exit code: the same for all numbers."""
        general = _SPELT_OUT.sub(
            lambda part: part["kept"] or (f"[\\d{part[0][1:]}" if part["set"] else r"\d"), self.pattern
        )
        return re.compile(general) if general != self.pattern else None

    def takes(self, number: str) -> bool:
        return not self.number or bool(re.fullmatch(self.number, number))


Hit = tuple[Sign, re.Match[str]]
NO_SIGN = Sign(Meaning.IGNORE, "(?!)")  # Of a finding that no sign knows.


def spelt_out(groups: list[dict[str, Any]], engine: str | None) -> Iterator[dict[str, Any]]:
    """The fields of each sign. In a catalog file, a group of lines shares a meaning and its options."""
    for group in groups:
        options = {name: value for name, value in group.items() if name != "lines"}
        for sign in (options | line for line in group["lines"]):
            identified = None if sign.get("shared") else engine
            yield {"anchors": anchors_of(sign["pattern"]), "owner": engine or "", "engine": identified} | sign


def to_sign(fields: dict[str, Any]) -> Sign:
    others = dict(fields)
    return Sign(Meaning[others.pop("meaning").upper().replace("-", "_")], **others)
