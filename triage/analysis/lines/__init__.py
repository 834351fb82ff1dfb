"""From a cleaned file to the records that are worth reading, each with its time, level and process."""

from collections.abc import Iterator
from itertools import chain

from triage.analysis.lines.batches import Batcher
from triage.analysis.lines.carriers import peel
from triage.analysis.lines.order import oldest_first
from triage.analysis.lines.prefixes import PrefixReader, Record
from triage.analysis.lines.reflow import split_glued
from triage.analysis.lines.sift import Sift
from triage.analysis.text import LogFile


def read_records(file: LogFile, batcher: Batcher, sift: Sift) -> Iterator[Record]:
    chosen = chain.from_iterable(sift.lines(batcher.batches(file)))
    return oldest_first(map(PrefixReader().read, split_glued(peel(chosen))))
