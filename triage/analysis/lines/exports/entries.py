"""What log stores call the parts of a record, whether as columns or as keys."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from triage.analysis.errors import LimitExceeded, UnreadableLog
from triage.analysis.lines.carriers.json_records import first_text, with_traceback
from triage.analysis.lines.exports.times import Moment, moment_of
from triage.analysis.tables import CARRIERS, EXPORTS

MESSAGES: list[str] = EXPORTS["messages"]
TIMES: list[str] = EXPORTS["times"]
KNOWN = frozenset((*MESSAGES, *TIMES, *EXPORTS["places"], *EXPORTS["programs"], *CARRIERS["tracebacks"], "labels"))
MAX_RECORD_CHARS = 16 * 1024**2


class Entry(NamedTuple):
    number: int
    text: str  # May hold several lines.
    moment: Moment | None = None  # Without one, it continues the entry above it.
    source: str | None = None  # None: that of the entry above it.


Read = Callable[[Iterable[str]], Iterator[Entry]]


@lru_cache(maxsize=1024)
def plain_name(name: str) -> str:
    """`@timestamp`, `TimeGenerated [UTC]` and `resource.labels.pod_name` without their trimmings."""
    return re.sub(r"[\[(].*|[\s@\"']", "", name[:200].lower().removesuffix(".keyword")).rpartition(".")[2]


def message_name(fields: dict[str, Any]) -> str | None:
    found = None
    for name in MESSAGES:
        if name in fields and isinstance(value := fields[name], str | dict):
            if value and not (name == "line" and str(value).isdecimal()):  # Loggers give a line's number that name.
                return name
            found = name
    return found


def time_of(fields: dict[str, Any]) -> Moment | None:
    if "time" in fields and ":" not in str(fields.get("date", ":")):
        return moment_of(f"{fields['date']} {fields['time']}")
    return next(filter(None, (moment_of(str(fields[name])) for name in TIMES if name in fields)), None)


def entry_of(number: int, message: object, fields: dict[str, Any]) -> Entry:
    """A store's own level is left out: most call all of stderr an error."""
    source = first_text(fields, EXPORTS["places"]), first_text(fields, EXPORTS["programs"])
    text = with_traceback(message, fields) if isinstance(message, str) else json.dumps(message, ensure_ascii=False)
    return Entry(number, text, time_of(fields), "/".join(filter(None, source)))


def are_measurements(values: Iterable[object]) -> bool:
    """Numbers and no prose, as from nvidia-smi or a benchmark: no log, and no reason to refuse the logs beside it."""
    cells = [cell for value in values if not moment_of(cell := str(value))]
    return any(re.fullmatch(r" ?[\d.]+ ?\S{0,3}", cell) for cell in cells) and all(c.count(" ") < 6 for c in cells)


def no_message(names: Iterable[str]) -> UnreadableLog:
    listed = ", ".join(name[:40] for name in list(names)[:12])
    return UnreadableLog(f"Cannot tell which column is the message: {listed}. Export it too, or name it `message`.")


def check_length(text: str) -> str:
    if len(text) > MAX_RECORD_CHARS:
        raise LimitExceeded(f"A record of this export has more than {MAX_RECORD_CHARS:,} characters.")
    return text


def lines_of(texts: Iterable[str]) -> Iterator[str]:
    rest = ""
    for text in texts:
        *lines, rest = (check_length(rest) + text).split("\n")
        yield from lines
    if rest:
        yield rest
