"""Read: from a cleaned file to records, each with its time, level and process."""

from collections.abc import Iterable, Iterator

from triage.analysis.lines.carriers import peel
from triage.analysis.lines.prefixes import PrefixReader, Record
from triage.analysis.lines.reflow import newest_last, split_glued, unwrap


def read_records(lines: Iterable[tuple[int, str]], reader: PrefixReader, *, whole: bool) -> Iterator[Record]:
    """`whole`: the lines are all of a small file, so the repairs that need an overview can be made."""
    peeled = peel(lines)
    records = map(reader.read, split_glued(unwrap(list(peeled)) if whole else peeled))
    return iter(newest_last(list(records))) if whole else records
