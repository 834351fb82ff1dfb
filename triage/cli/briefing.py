"""Reads logs twice: for the facts, then for the lines that a brief quotes."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import BinaryIO

from triage.analysis.clean import Cleaner
from triage.analysis.clean.spool import Spool
from triage.analysis.facts import Facts
from triage.analysis.stages import find_facts
from triage.analysis.text import LogFile
from triage.formats.brief import Brief, read_excerpt, render_brief
from triage.formats.result import Result

Logs = Iterable[tuple[str, BinaryIO]]


def facts_and_files(logs: Logs) -> tuple[Facts, list[LogFile]]:
    """The clean files are held for the second reading, since a pipe can be read only once."""
    cleaner, spool = Cleaner(), Spool()
    again: list[LogFile] = []

    def holding(chunks: Iterable[bytes], held: list[Iterator[bytes]]) -> Iterator[bytes]:
        for chunk in chunks:
            held.append(spool.hold(iter([chunk])))
            yield chunk

    def files() -> Iterator[LogFile]:
        for file in cleaner.incident(logs):
            held: list[Iterator[bytes]] = []
            again.append(LogFile(file.name, chain.from_iterable(held)))
            yield LogFile(file.name, holding(file.chunks, held))

    return find_facts(files(), cleaner.redactions, cleaner.notices), again


def with_brief(result: Result, logs: Logs) -> Result:
    excerpt = read_excerpt(result.diagnosis, Cleaner().incident(logs))
    return replace(result, brief=render_brief(Brief(result.diagnosis, excerpt, result.changes)))
