"""Time stamps as ISO 8601 without a zone. A stamp without a year becomes `--MM-DDThh:mm:ss`."""

import re
from datetime import datetime
from functools import lru_cache

_STAMP = re.compile(
    r"(?:(?P<year>\d{4})[-/]|--)?(?P<month>\d\d)[-/]?(?P<day>\d\d)(?:/(?P<late_year>\d{4}))?[ T_-]+"
    r"(?P<clock>\d\d:\d\d:\d\d)(?:[.,](?P<fraction>\d{1,6}))?"
)
_LEAP_YEAR = datetime(2000, 1, 1)


@lru_cache(maxsize=256)
def normalize(stamp: str) -> str | None:
    found = _STAMP.match(stamp)
    if not found:
        return None
    year = found["year"] or found["late_year"] or "-"
    fraction = f".{found['fraction']}" if found["fraction"] else ""
    time = f"{year}-{found['month']}-{found['day']}T{found['clock']}{fraction}"
    try:
        seconds(time)
    except ValueError:
        return None
    return time


def seconds(time: str) -> float:
    """Seconds into the year, so that stamps with and without a year compare."""
    return (datetime.fromisoformat("2000" + time[1 if time[0] == "-" else 4 :]) - _LEAP_YEAR).total_seconds()
