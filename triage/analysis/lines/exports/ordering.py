"""Puts entries in the order of their times, in a temporary database so that any size fits."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import lru_cache

from triage.analysis.errors import UnreadableLog
from triage.analysis.lines.exports.entries import Entry
from triage.analysis.text import Batch

_BATCH_BYTES = 1024**2
_CONTROLS = bytes([*range(9), 11, 12, *range(14, 27), *range(28, 32), 127])  # JSON can spell what cleaning drops.
_STAMP = "strftime('%Y-%m-%dT%H:%M:%S', {0} / 1000000000, 'unixepoch') || printf('.%06d', {0} / 1000 % 1000000) || zone"


def in_order(entries: Iterable[Entry]) -> Iterator[Batch]:
    """Entries of one time keep their order, which in an export that runs newest first is from the bottom up."""
    trend = [0]
    with closing(sqlite3.connect("")) as db:
        db.execute("CREATE TABLE entries (month_first, day_first, zone, record, number, source, text)")
        db.executemany("INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", _rows(entries, trend))
        if not db.execute("SELECT 1 FROM entries WHERE length(text) LIMIT 1").fetchone():
            raise UnreadableLog("This export has no messages in it.")
        time, stamp = _reading(db)
        order = f"ORDER BY {time}, record {'DESC' if trend[0] < 0 else ''}, rowid"
        text, numbers = bytearray(), list[int]()
        for when, source, number, lines in db.execute(f"SELECT {stamp}, source, number, text FROM entries {order}"):
            prefix = f"[export {when or ''} {source}] ".encode() if when or source else b""
            for line in lines.split(b"\n"):
                if len(text) > _BATCH_BYTES:
                    yield Batch(bytes(text).translate(None, _CONTROLS), numbers)
                    text, numbers = bytearray(), []
                text += prefix + line + b"\n"
                numbers.append(number)
        yield Batch(bytes(text).translate(None, _CONTROLS), numbers)


def _rows(entries: Iterable[Entry], trend: list[int]) -> Iterator[tuple[object, ...]]:
    """Leaves in `trend` how much more often the time rose than fell."""
    times: tuple[int, int] | tuple[None, None] = (None, None)
    zone: str | None = None
    record, name = 0, ""
    for number, text, moment, source in entries:
        if moment:
            if times[0]:
                trend[0] += (moment[0] > times[0]) - (moment[0] < times[0])
            times, zone, record = moment[:2], moment[2], record + 1
        name = name if source is None else _source_name(source[:200])
        yield *times, zone, record, number, name, text.removesuffix("\n").encode(errors="ignore")


def _reading(db: sqlite3.Connection) -> tuple[str, str]:
    """Whether 03/04 is in March or April: what makes the log shorter. Within one day, the date is left unsaid."""
    query = "SELECT max(month_first) - min(month_first), max(day_first) - min(day_first), max(month_first != day_first)"
    by_month, by_day, differ = db.execute(f"{query} FROM entries").fetchone()
    column = "day_first" if differ and by_day < by_month else "month_first"
    return column, "NULL" if differ and by_day == by_month else _STAMP.format(column)


@lru_cache(maxsize=1024)
def _source_name(source: str) -> str:
    return re.sub(r"[^\w./-]+", "-", source.replace('"', "").strip(), flags=re.ASCII)
