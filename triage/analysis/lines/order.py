"""Log viewers often list the newest record first; to some, each line of a traceback is a record."""

import pickle
from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from tempfile import TemporaryFile

from triage.analysis.lines.prefixes import Record
from triage.analysis.lines.syntax import TRACEBACK
from triage.analysis.lines.times import moment_of
from triage.analysis.lines.worth import Worth, worth_of

_JUDGED, _PER_PAGE = 2000, 5000  # Records.


def oldest_first(records: Iterator[Record]) -> tuple[Iterator[Record], bool]:
    """The records, and whether they were in that order already."""
    head = list(islice(records, _JUDGED))
    if _has_tracebacks_upside_down(head):
        return _backwards(chain(head, records)), False
    if _goes_back_in_time(head):
        return _blocks_turned(_backwards(chain(head, records))), False
    pages = iter(lambda: list(islice(records, _JUDGED)), [])  # A stage is quicker when it has many in a row.
    return chain(head, chain.from_iterable(pages)), True


def _has_tracebacks_upside_down(records: list[Record]) -> bool:
    """Every header stands right below a frame, and none right above one."""
    texts, header = ["", *filter(None, [record.text.strip() for record in records]), ""], f"{TRACEBACK}:"
    headers = [index for index, text in enumerate(texts) if text == header]
    return bool(headers) and all(
        texts[index - 1].startswith('File "') and not texts[index + 1].startswith('File "') for index in headers
    )


def _goes_back_in_time(records: list[Record]) -> bool:
    """Routine lines may add to the evidence, but cannot speak against it."""
    stamped = [record for record in records if record.stamp]
    telling = [record for record in stamped if (record.worth or worth_of(record)) >= Worth.FACT]
    if any(step > 0 for step in _steps(telling)) or sum(step < 0 for step in _steps(stamped)) < 2:
        return False
    return any(_steps(telling)) or max(_steps(stamped)) <= 0


def _steps(records: Iterable[Record]) -> Iterator[float]:
    stamps = dict.fromkeys(record.stamp for record in records if record.stamp)
    moments = filter(None, map(moment_of, stamps))
    return (later.since(earlier) for earlier, later in pairwise(moments))


def _backwards(records: Iterator[Record]) -> Iterator[Record]:
    with TemporaryFile() as spool:
        starts = []
        while page := list(islice(records, _PER_PAGE)):
            starts.append(spool.tell())
            pickle.dump(page, spool)
        for start in reversed(starts):
            spool.seek(start)
            yield from reversed(pickle.load(spool))


def _blocks_turned(backwards: Iterator[Record]) -> Iterator[Record]:
    """Lines without a stamp, and the lines of one record, were in the right order already."""
    block: list[Record] = []
    for record in backwards:
        if block and (len(block) >= _PER_PAGE or (block[-1].stamp and block[-1].number != record.number)):
            yield from reversed(block)
            block.clear()
        block.append(record)
    yield from reversed(block)
