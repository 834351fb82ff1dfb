"""Takes one file's records, one at a time, and makes drafts of findings of them."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import starmap

from msgspec.structs import replace

from triage.analysis.catalog import NO_SIGN, Hit, Meaning, Sign, profile_of
from triage.analysis.catalog.categories import category_of_words
from triage.analysis.diagnosis import EngineName
from triage.analysis.findings.collector import Collector
from triage.analysis.findings.dumps import Dump
from triage.analysis.findings.errors import Error
from triage.analysis.findings.finding import Draft, Finding, Tally
from triage.analysis.findings.settings import captured_values
from triage.analysis.findings.streams import Stream
from triage.analysis.lines.prefixes import Record
from triage.analysis.lines.sift import Sift
from triage.analysis.lines.syntax import TRACEBACK, Syntax, syntax_of
from triage.analysis.lines.times import Moment, in_zone, moment_of
from triage.analysis.lines.worth import Worth, is_routine, may_launch, read_alone
from triage.analysis.tables import FINDINGS, LINES

_CLOSING_WORDS_AT, _MAX_STREAMS, _NEXT_TO_NOTHING = 80, 2048, 2**-16
_OPEN_STRETCHES = 16  # A traceback may go on while other processes start, but not for ever.
_MENTION, _NAMED, _HINT = Meaning.MENTION, Meaning.NAMED, Meaning.HINT  # Looking up a member is slow.
_OWN_ERRORS, _TELLING_NOTHING = (Meaning.LOGGED, Meaning.WARNING), (Meaning.WARNING, Meaning.HARMLESS)


class Extractor:
    def __init__(self, file: str, sift: Sift, is_known_error: Callable[[str], bool]) -> None:
        self.collector = Collector(file)
        self._told, self._passed = 0, 0  # Lines that told something, and the others since the last of those.
        self._sift, self._is_known_error = sift, is_known_error
        self._streams: dict[str, Stream] = {}
        self._dump: Dump | None = None
        self._previous = Record(0, "", "")
        self._stamped: Record | None = None
        self._own_process = _process_named_by(file)
        self._latest: Moment | None = None
        self._is_relayed = False
        self._shown: set[tuple[Meaning, EngineName]] = set()  # In this stretch.
        self._thrown: str | None = None
        self._processes: dict[bytes, list[Record]] = {}  # In this stretch, by name.

    def findings(self, records: Iterable[Record]) -> Iterator[Finding]:
        """In the order of their first lines."""
        collector, given = self.collector, 0
        for record in records:
            self._feed(record)
            if collector.stretch >= given + 2 * _OPEN_STRETCHES:
                given += _OPEN_STRETCHES
                yield from self._finished(given)
        yield from self._finished(collector.stretch + 1)
        self._streams.clear()  # They refer back to this, so all that was read would wait for the garbage collector.

    def _finished(self, before: int) -> Iterator[Finding]:
        if self._dump and self._dump.draft.stretch < before:
            self._finish_dump()
        for name in [name for name, stream in self._streams.items() if stream.has_draft_before(before)]:
            self._streams.pop(name).close()
        return self.collector.finished(before)

    def _feed(self, record: Record) -> None:
        above, self._previous = self._previous, record
        self._stamped = record if record.stamp else self._stamped
        self._passed += 1
        if above.stream and not record.stream and _is_wrapped(above, record):
            record.stream = above.stream
        stream = self._streams.get(record.stream) or self._new_stream(record.stream)
        if record.worth == Worth.QUIET and not (self._dump or self._sift.is_message) and stream.takes_only_messages:
            stream.take_continuation(record, record.text.strip(), own_error=False)
            stream.after_gap, stream.previous, stream.previous_meaning = False, record, None
        else:
            self._take(stream, record, is_own=record.number != above.number and record.stands_alone)
        if record.engine and (_MENTION, record.engine) not in self._shown:
            self._show(record, _MENTION, record.engine)
        if record.named_engine and (_NAMED, record.named_engine) not in self._shown:
            self._show(record, _NAMED, record.named_engine)

    def _take(self, stream: Stream, record: Record, *, is_own: bool) -> None:
        line = syntax_of(text := record.text.strip())
        if not (is_passed := is_own and is_routine(record, line)) and (inner := stream.without_margin(text)) != text:
            line = syntax_of(inner)
        if is_passed:  # It may stand anywhere, so it ends nothing.
            if not line.trouble(record.level):
                self._take_facts(record, line.hits, only_mentions=False)
        elif self._dump and self._continues_dump(record):
            pass
        elif not line.text:
            stream.name_rank(record)
            stream.after_gap = True
        else:
            self._take_text(stream, record, line)

    def _take_text(self, stream: Stream, record: Record, line: Syntax) -> None:
        meaning = None
        if TRACEBACK in line.text:
            self._begin_traceback(stream, record, line.text)
        elif stream.take_traceback_line(record, line) or stream.take_native_line(record, line):
            self._tell()
        else:
            meaning = self._take_line(stream, record, line)
        stream.after_gap, stream.previous, stream.previous_meaning = False, record, meaning

    def _tell(self) -> None:
        self._told, self._passed = self._told + 1, 0

    @property
    def position(self) -> float:
        return self._told + min(self._passed * _NEXT_TO_NOTHING, 0.5)

    def _new_stream(self, name: str) -> Stream:
        if len(self._streams) >= _MAX_STREAMS:
            self._streams.pop(next(iter(self._streams))).close()
        # A paste may begin behind its first tag.
        begun = self._streams.pop("", None) if self._previous.number == 2 else None
        stream = self._streams[name] = begun or Stream(self._draft, self.collector.add)
        return stream

    def _begin_traceback(self, stream: Stream, record: Record, text: str) -> None:
        announcer, meaning = stream.previous, stream.previous_meaning
        if words := text.partition(TRACEBACK)[0].removesuffix("Exception Group ").strip(" ╭─?"):
            stream.open = None
            announcer, meaning = record, self._take_line(stream, record, syntax_of(words))
        draft = stream.begin_traceback(record, is_announced=bool(words and record.site is not None and meaning)).draft
        if draft.chain or not announcer or not meaning:
            return
        if meaning is Meaning.HARMLESS and announcer.text.lstrip().startswith(("Exception ignored", "--- Logging")):
            draft.meaning = Meaning.HARMLESS
        if record.site is None and FINDINGS.ANNOUNCES_FAILURE.search(announcer.text):
            draft.record = replace(record, level=announcer.level)
            draft.tally.processes = draft.tally.processes or ([announcer.process] if announcer.process else [])

    def _take_line(self, stream: Stream, record: Record, line: Syntax) -> Meaning | None:
        trouble, raised = line.trouble(record.level), line.exception
        if trouble and "line" in trouble[1].re.groupindex:  # The rest only frames it, or is another writer's.
            return self._take_line(stream, record, syntax_of(trouble[1]["line"]))
        meaning = trouble[0].meaning if trouble else None
        if meaning is Meaning.IGNORE:
            return None
        if not (trouble or raised) and may_launch(record):  # A run may begin here, so errors do not fold across it.
            self._draft(record, Meaning.BOOT, tells=False)
        if not meaning and not raised:
            meaning = line.unsigned_meaning(record.level, has_prefix=record.site is not None)
        own_error = bool(raised or trouble or (meaning in _OWN_ERRORS and record.level is None))
        if stream.open and any(starmap(_begins_something, line.hits)):
            stream.open = None
        elif stream.take_continuation(record, line.text, own_error=own_error):
            self._take_facts(record, line.hits, only_mentions=True)
            return None
        is_fact = bool(line.hits) and self._take_facts(record, line.hits, only_mentions=bool(raised or trouble))
        if self._sift.is_message and not (trouble or record.level or record.stamp):
            meaning = self._meaning_of_message(line) or meaning
            is_fact = is_fact and category_of_words(line.text) != "driver"  # Pasted alone, a lost GPU is the trouble.
        if not (error := self._error_of(record, line, meaning, is_fact=is_fact)):
            return None
        meaning = meaning if trouble and meaning else error.form
        stream.begin_error(record, error, meaning).sign = trouble[0] if trouble else NO_SIGN
        return meaning

    def _meaning_of_message(self, line: Syntax) -> Meaning | None:
        if line.exception or LINES.WARNS.search(line.text):
            return None
        if line.mentioned_exception:
            return Meaning.SUSPECT
        if FINDINGS.RAISES.match(line.text) or LINES.GIVES_UP.match(line.text) or self._is_known_error(line.text):
            return Meaning.QUOTED
        return Meaning.LOGGED if LINES.COMPLAINT.match(line.text) and category_of_words(line.text) else None

    def _error_of(self, record: Record, line: Syntax, meaning: Meaning | None, *, is_fact: bool) -> Error | None:
        if line.exception:
            is_logged = record.site is not None or record.stream.startswith(("(", "[")) or "." in line.exception.type
            return Error.of(line.exception, record.number, Meaning.CAUSE if is_logged else Meaning.QUOTED)
        may_mention = meaning is Meaning.SUSPECT if meaning else not (is_fact or record.level)
        is_bare_message = meaning is Meaning.LOGGED and LINES.WITHOUT_TYPE.match(line.text)
        if (may_mention or is_bare_message) and line.mentioned_exception:
            return Error.of(line.mentioned_exception, record.number, Meaning.LOGGED)
        if not meaning or is_fact:
            return None
        if line.text.startswith("what():"):
            thrown, self._thrown = self._thrown, None
            return Error(thrown, [(record.number, line.text.removeprefix("what():").strip())], native=True)
        if meaning is Meaning.WRAPPER and (found := FINDINGS.THROWN.search(line.text)):
            self._thrown = found["type"]
        return Error(None, [(record.number, line.text)], meaning)

    def _take_facts(self, record: Record, hits: list[Hit], *, only_mentions: bool) -> bool:
        is_fact = False
        for sign, found in hits:
            if sign.meaning.is_fact and not only_mentions:
                is_fact = True
                self._take_fact(record, sign, found)
        for sign, _ in hits:
            if sign.engine and not sign.loud:
                self._show(record, _HINT if sign.meaning is _HINT else _MENTION, sign.engine)
        return is_fact

    def _take_fact(self, record: Record, sign: Sign, found: re.Match[str]) -> None:
        draft = self._draft(record, sign.meaning, tells=not sign.routine)
        draft.sign = sign
        if sign.meaning.is_dump:
            self._finish_dump()
            start = found.start("first") if "first" in found.groupdict() else found.end()
            self._dump = Dump(draft, found.string[start:])
        else:
            draft.values = captured_values(sign, found)
            self.collector.add(draft)

    def _show(self, record: Record, how: Meaning, engine: EngineName) -> None:
        if (how, engine) not in self._shown:
            self._is_relayed |= how is _MENTION and profile_of(engine).relays_children
            draft = self._draft(record, how, tells=False)
            draft.engine = engine
            self._shown.add((how, engine))
            self.collector.add(draft)

    def _continues_dump(self, record: Record) -> bool:
        if self._dump and self._dump.draft.record.stream == record.stream:
            if self._dump.take(record):
                return True
            self._finish_dump()
        return False

    def _finish_dump(self) -> None:
        if self._dump:
            self.collector.add(self._dump.finished())
            self._dump = None

    def _time_of(self, record: Record) -> Moment | None:
        """Its own stamp or the one before; but a dead child's output may be replayed, with older stamps inside."""
        time = moment_of(self._stamped.stamp or "") if self._stamped else None
        if time and self._stamped and self._stamped.carried:
            time = in_zone(time, moment_of(self._stamped.carried))
        if not self._is_relayed:
            return time
        if time and (not self._latest or time.since(self._latest) > 0):
            self._latest = time
        return time if record.stamp else self._latest

    def _draft(self, record: Record, meaning: Meaning, *, tells: bool = True) -> Draft:
        if tells and meaning not in _TELLING_NOTHING:
            self._tell()
        time, before = self._time_of(record), self.collector.stretch
        if (stretch := self.collector.begin(meaning)) != before:
            self._shown.clear()
            self._processes.clear()
        if self._own_process and not record.process:
            record = replace(record, process=self._own_process[0], rank=self._own_process[1])
        tally = _tally(record, order := self.position, time)
        if unread := record.unread:
            for name, line in unread.by_process.items():
                if name not in self._processes:
                    self._processes[name] = read_alone(line[:-1]).records[:1]
                for other in self._processes[name]:
                    tally.add(_tally(other, 0, None, count=0))
            tally.count += unread.count
        return Draft(meaning, record, order, time, stretch, tally, record.number)


def _is_wrapped(above: Record, record: Record) -> bool:
    """Of a message that a terminal broke, only the first line has the tag of its process."""
    is_next = record.number == above.number + 1 and record.site is None
    return is_next and not above.text.endswith(".") and bool(FINDINGS.MID_SENTENCE.match(record.text))


def _process_named_by(file: str) -> tuple[str, int | None] | None:
    if not (found := FINDINGS.NAMED_FILE.search(file)):
        return None
    kind, number = (found["kind"] or "rank").lower(), int(found["number"] or found["folder"])
    return f"{kind} {number}", None if kind == "node" else number


def _tally(record: Record, order: float, time: Moment | None, count: int = 1) -> Tally:
    ranks = set() if record.rank is None else {record.rank}
    return Tally(count, order, time, [record.process] if record.process else [], ranks)


def _begins_something(sign: Sign, found: re.Match[str]) -> bool:
    """Whether a line with this sign cannot be part of the message before it."""
    if sign.meaning.is_wording or FINDINGS.REASON.match(found.string):
        return False
    if sign.meaning is Meaning.CAUSE:
        return sign.explains is not None
    # A wrapper's advice may close the message that it quotes.
    return sign.meaning is not Meaning.WRAPPER or found.start() <= _CLOSING_WORDS_AT
