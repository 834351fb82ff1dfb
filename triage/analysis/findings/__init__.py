"""From one cleaned file to its findings. Knows nothing of which one matters."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain

from msgspec.structs import replace

from triage.analysis.facts import Launch
from triage.analysis.findings.extractor import Extractor
from triage.analysis.findings.finding import Finding
from triage.analysis.findings.launch_lines import LaunchLines
from triage.analysis.launch import find_launches
from triage.analysis.limits import Limits
from triage.analysis.lines.batches import Batcher
from triage.analysis.lines.carriers import Peeler
from triage.analysis.lines.order import oldest_first
from triage.analysis.lines.prefixes import PrefixReader, Record
from triage.analysis.lines.reflow import split_glued
from triage.analysis.lines.repeats import Repeats
from triage.analysis.lines.sift import Chosen, Sift, Unreads
from triage.analysis.text import LogFile


class Reading:
    """Of one file. Go through `findings` first: the rest is known only then."""

    def __init__(self, file: LogFile, limits: Limits, is_known_error: Callable[[str], bool]) -> None:
        self.name, self._file, self._limits = file.name, file, limits
        self._batcher, self._sift = Batcher(limits.parsed_line_chars), Sift()
        self._repeats, self._launch_lines = Repeats(self._sift.unread), LaunchLines()
        self._extractor = Extractor(file.name, self._sift, is_known_error)

    def findings(self) -> Iterator[Finding]:
        chosen = self._repeats.lines(self._sift.lines(self._batcher.batches(self._file)))
        records, self._repeats.may_pass_runs = oldest_first(_records(chosen, self._sift.unread))
        return self._extractor.findings(self._launch_lines.watch(records))

    @property
    def runs_passed(self) -> int:
        return self._repeats.runs_passed

    def launches(self) -> list[Launch]:
        return find_launches(self._launch_lines.lines())

    @property
    def last_order(self) -> float:
        return self._extractor.position

    def notices(self, left_out: int) -> Iterator[str]:
        if dropped := self._extractor.collector.dropped + left_out:
            yield f"{self.name} has so many events that {dropped:,} from its middle are left out."
        if self._batcher.has_shortened:
            limit = self._limits.describe("parsed_line_chars")
            yield f"Of very long lines in {self.name}, only parts were analysed: {limit}."


def _records(sheets: Iterable[list[Chosen]], unread: Unreads) -> Iterator[Record]:
    peeler, reader = Peeler(), PrefixReader()
    for number, line, _, verdict in chain.from_iterable(sheets):
        text = line[:-1].decode("utf-8", "ignore")
        if peeler.is_idle and verdict.text_at is not None:
            records = [reader.read_plain(number, text, verdict.text_at, verdict.stamp, verdict.worth)]
        else:
            records = [*map(reader.read, split_glued(peeler.take(number, text)))]
        if unread and (repeats := unread.pop((number, line), None)):
            records = [replace(record, unread=repeats) if record.number == number else record for record in records]
        yield from records
    yield from map(reader.read, split_glued(peeler.rest()))
