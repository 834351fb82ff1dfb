"""From a cleaned file to the records that are worth reading, each with its time, level and process."""

from collections.abc import Iterator

from triage.analysis.lines.batches import Batcher
from triage.analysis.lines.carriers import peel
from triage.analysis.lines.order import oldest_first
from triage.analysis.lines.prefixes import PrefixReader, Record
from triage.analysis.lines.reflow import split_glued
from triage.analysis.lines.repeats import Repeats
from triage.analysis.lines.sift import Sift
from triage.analysis.text import LogFile


class Reader:
    """Of one file."""

    def __init__(self, line_chars: int) -> None:
        self.batcher, self.sift = Batcher(line_chars), Sift()
        self.repeats = Repeats(self.sift.unread)

    def records(self, file: LogFile) -> Iterator[Record]:
        lines = peel(self.repeats.lines(self.sift.lines(self.batcher.batches(file))))
        records, self.repeats.may_pass_runs = oldest_first(map(PrefixReader().read, split_glued(lines)))
        return records
