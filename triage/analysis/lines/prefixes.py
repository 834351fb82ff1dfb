"""Takes the log prefixes off a line: process tags, the engines' formats, and Python's usual ones."""

import re
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from triage.analysis.catalog import PROFILES, engine_of_logger, profile_of
from triage.analysis.diagnosis import EngineName
from triage.analysis.tables import LINES, any_of, compile_any
from triage.analysis.text import Line, Unread


class Record(Struct):
    number: int
    text: str  # Without prefixes; indentation kept.
    raw: str  # With them.
    worth: int = 0  # The verdict on its shape, where that holds for this reading of it.
    stream: str = ""  # The pipe it came through. Lines of one traceback share it.
    site: str | None = None  # The logging call that wrote it; None for a line with no log prefix.
    stamp: str | None = None
    level: str | None = None
    process: str | None = None
    rank: int | None = None
    engine: EngineName | None = None  # By its format.
    carried: str | None = None  # The stamp that a runtime or a collector gave it.
    named_engine: EngineName | None = None  # By the name of its container, unit or process: weaker.
    unread: Unread | None = None  # The repeats that it stands for.

    @property
    def stands_alone(self) -> bool:
        """A logger began it, so it continues no other line."""
        return (self.level is not None or self.engine is not None) and self.text[:2] not in ("", "  ")


RELAYING_LEVELS = ("INFO", "DEBUG")  # A supervisor gives one of these to every line of its child.
_MAX_STACKED, _LONGEST_LEAD, _LONGEST_SUFFIX, _PREFIXES_REMEMBERED = 6, 160, 400, 1000
_FORMATS: list[tuple[EngineName | None, str]] = [
    *((name, prefix) for name, profile in PROFILES.items() for prefix in profile.prefixes),
    *((None, LINES.expanded(prefix)) for prefix in LINES["formats"]),
]
_LEVELS: dict[str, str] = LINES["levels"]
_ANY_FORMAT = any_of({f"_{index}": prefix for index, (_, prefix) in enumerate(_FORMATS)})


class PrefixReader:
    """Reads one file. It learns a prefix that no format knows from the first traceback frame that carries it."""

    def __init__(self) -> None:
        self._margin = 0
        self._learned: re.Pattern[str] | None = None
        self._like: dict[tuple[str, str], Record] = {}  # By what its prefixes have before and after the stamp.
        self._json_record: tuple[int, str | None] | None = None

    def read_plain(self, number: int, raw: str, text_at: int, stamp: slice, worth: int) -> Record:
        """A line whose shape is known to have only log prefixes before `text_at`."""
        text = raw[text_at:].rstrip()
        if self._margin or (self._learned and self._learned.match(text)):
            return self.read(Line(number, raw))
        if not (like := self._like.get(prefixes := (raw[: stamp.start], raw[stamp.stop : text_at]))):
            if len(self._like) >= _PREFIXES_REMEMBERED:
                self._like.clear()
            like = self._like[prefixes] = self.read(Line(number, raw))
        return replace(like, number=number, text=text, raw=raw, worth=worth, stamp=raw[stamp] or None)

    def text_at(self, line: str, record: Record) -> int | None:
        """Where the text of the record just read begins in its line, if only log prefixes stand before it."""
        start = len(line.rstrip()) - len(record.text)
        is_plain = record.raw == line.rstrip() and record.raw.endswith(record.text)
        return start if is_plain and not (self._margin or self._learned) else None

    def read(self, line: Line) -> Record:
        record = Record(line.number, line.text.rstrip(), line.text)
        record.stamp, record.carried, record.level = line.time, line.time, line.level
        if record.text.startswith(("  ", "\t")):
            self._dedent(record)
        elif record.text:
            self._margin = 0
        if line.source:
            record.stream = record.process = line.source
            record.named_engine = engine_of_logger(line.source)
        if line.logger:
            self._apply_logger(record, line, line.logger)
        for _ in range(_MAX_STACKED):
            if not record.text or record.text.startswith(("   ", '  File "')):
                break
            if not (_take_tag(record) or _take_format(record) or _take_unknown(record) or self._take_learned(record)):
                break
        may_have_suffix = "rank=" in (end := record.text[-_LONGEST_SUFFIX:]) or "[repeated " in end
        if may_have_suffix and (suffix := LINES.SUFFIX.search(record.text, len(record.text) - len(end))):
            record.text = record.text[: suffix.start()]
            if suffix["rank"]:
                record.rank = int(suffix["rank"][:6])
                record.process = f"rank {record.rank}"
        if ("`" in record.text or "**" in record.text) and (markup := LINES.MARKUP.match(record.text)):
            record.text = markup["inside"]
        if record.process and record.rank is None:
            record.rank = rank_in(record.process)
        return record

    def _apply_logger(self, record: Record, line: Line, logger: str) -> None:
        record.engine = engine_of_logger(logger)
        if profile_of(record.engine).relays_children and self._json_record == (line.number, line.time):
            record.level = None  # As in its plain log: the later lines of a record are a child's own output.
        else:
            record.site = logger
        self._json_record = line.number, line.time

    def _dedent(self, record: Record) -> None:
        """A paste may be indented as a whole. A line that always begins at the edge shows by how much."""
        text = record.text.lstrip(" \t")
        indent = len(record.text) - len(text)
        if text[0] in "([2IWET" and (LINES.AT_THE_EDGE.match(text) or LINES.INNER_PREFIX.match(f" {text}", 1)):
            self._margin = indent
        record.text = record.text[min(indent, self._margin) :]

    def _take_learned(self, record: Record) -> bool:
        text = record.text
        if ", in " in text and text[0] != " " and (frame := LINES.LEAD.match(text)):
            self._learned = re.compile(re.sub(r"\d+", r"\\d+", re.escape(frame["lead"])) + " ?")
        if not self._learned or not (lead := self._learned.match(text)):
            return False
        record.text = text[lead.end() :]
        return True


def _take_tag(record: Record) -> bool:
    if not (tag := LINES.TAG.match(record.text)):
        return False
    record.text, record.stream = record.text[tag.end() :], record.stream + tag[0].strip()
    if name := tag["name"]:
        record.process, record.named_engine = name, engine_of_logger(name) or record.named_engine
    elif tag["rank"]:
        record.rank = int(tag["rank"][:6])
        record.process = record.process or f"rank {record.rank}"
    return True


def _take_format(record: Record) -> bool:
    if not (which := _ANY_FORMAT.match(record.text)):
        return False
    engine, pattern = _FORMATS[int(str(which.lastgroup)[1:])]
    found = compile_any(pattern).match(record.text)
    assert found
    parts = found.groupdict()
    record.text, record.site = record.text[found.end() :], parts.get("site") or record.site or ""
    record.stamp, record.process = parts.get("time") or record.stamp, parts.get("process") or record.process
    if level := parts.get("level") or parts.get("letter"):
        record.level = _LEVELS.get(level[0], record.level)
    elif engine and record.level in RELAYING_LEVELS:
        record.level = None
    if profile_of(engine).plain_prefix and not parts.get("process"):
        record.named_engine = engine
    else:
        record.engine = record.engine or engine
    return True


def _take_unknown(record: Record) -> bool:
    """What stands before an engine's own prefix, unless it is a message."""
    text = record.text
    if record.engine or not (text.count(":", 0, _LONGEST_LEAD) > 1 or " pid=" in text or "text_generation_" in text):
        return False
    inner = LINES.INNER_PREFIX.search(text, 1, _LONGEST_LEAD)
    if not inner or LINES.MESSAGE.search(text, 0, inner.start()):
        return False
    if inner["rest"]:
        record.text = text[inner.start() :]
    else:
        record.text, record.engine = text[inner.end() :], engine_of_logger(inner["logger"])
    return True


@lru_cache(maxsize=1024)
def rank_in(process: str) -> int | None:
    return int(rank[1][:6]) if (rank := LINES.RANK.search(process)) else None
