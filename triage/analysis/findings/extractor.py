"""Takes one file's records, one at a time, and makes findings of them."""

import re
from dataclasses import replace

from triage.analysis.catalog import Meaning, Sign, engine_of_path, matching_signs
from triage.analysis.findings.classify import Hit, classify, most_telling, trouble_sign, unsigned_meaning
from triage.analysis.findings.collector import Collector
from triage.analysis.findings.finding import Error, Finding
from triage.analysis.findings.messages import exception_line, mentioned_exception
from triage.analysis.findings.settings import OpenDump, captured_values
from triage.analysis.findings.streams import Pending, Stream
from triage.analysis.lines.prefixes import Record
from triage.analysis.lines.times import normalize, seconds

_HEADER = "Traceback (most recent call last)"
_THROWN = re.compile(r"terminate called after throwing an instance of '(?P<type>[^']+)'")
_ANNOUNCES_FAILURE = re.compile(r"(?i)fail|error|exception|unable|could not")
# Signs that say nothing of a line's place in a message.
_WEAK = (
    Meaning.MENTION,
    Meaning.HINT,
    Meaning.SETTING,
    Meaning.REQUEST,
    Meaning.ECHO,
    Meaning.TIMEOUT,
    Meaning.HARMLESS,
)
_CLOSING_WORDS_AT = 80
_MAX_STREAMS = 2048
_SKIPPED_LINES = 40  # More than a carrier joins into one record.


class Extractor:
    def __init__(self, file: str, collector: Collector) -> None:
        self.file, self.collector = file, collector
        self.position = 0  # Records read so far.
        self._streams: dict[str, Stream] = {}
        self._dump: tuple[OpenDump, int] | None = None
        self._number = 0
        self._stamp: str | None = None
        self._latest: str | None = None
        self._thrown: str | None = None

    def feed(self, record: Record) -> None:
        if record.number > self._number + _SKIPPED_LINES:
            self._forget_unfinished()
        self._number = record.number
        self._note_origin(record)
        stream = self._stream(record.stream)
        text = stream.without_margin(record.text.strip())
        if self._dump and self._continues_dump(record):
            return
        if not text:
            stream.name_rank(record)
            stream.after_gap = True
            return
        self.position += 1
        meaning = None
        if _HEADER in text:
            self._begin_traceback(stream, record, text)
        elif not stream.take_traceback_line(record, text) and not stream.take_native_line(record, text):
            meaning = self._take_line(stream, record, text)
        stream.after_gap, stream.previous, stream.previous_meaning = False, record, meaning

    def close(self) -> None:
        self._finish_dump()
        for stream in self._streams.values():
            stream.close()

    def _forget_unfinished(self) -> None:
        """Lines of a big file were skipped here, so a traceback that lacks its end is not cut off in the log."""
        self._finish_dump()
        for stream in self._streams.values():
            stream.close(keep_cut_off=False)
        self._streams.clear()

    def _note_origin(self, record: Record) -> None:
        self._stamp = record.stamp or self._stamp
        if record.engine:
            self.collector.engines.add(record.engine)
        if record.named_engine:
            self.collector.named_engines.add(record.named_engine)

    def _stream(self, name: str) -> Stream:
        if not (stream := self._streams.get(name)):
            if len(self._streams) >= _MAX_STREAMS:
                self._streams.pop(next(iter(self._streams))).close()
            stream = self._streams[name] = Stream(self._start_error, self._finish_error)
        return stream

    def _begin_traceback(self, stream: Stream, record: Record, text: str) -> None:
        announcer, meaning = stream.previous, stream.previous_meaning
        if words := text.partition(_HEADER)[0].removesuffix("Exception Group ").strip(" ╭─?"):
            stream.end_message()
            announcer, meaning = record, self._take_line(stream, record, words)
        finding = stream.begin_traceback(record).finding
        if finding.chain or not announcer or not meaning:
            return
        if meaning is Meaning.HARMLESS and announcer.text.lstrip().startswith(("Exception ignored", "--- Logging")):
            finding.meaning = Meaning.HARMLESS
        if record.site is None and _ANNOUNCES_FAILURE.search(announcer.text):
            finding.record = replace(record, level=announcer.level)
            finding.processes = finding.processes or ([announcer.process] if announcer.process else [])

    def _take_line(self, stream: Stream, record: Record, text: str) -> Meaning | None:
        hits = matching_signs(text)
        trouble = trouble_sign(hits, record.level)
        if trouble and trouble[0].meaning is Meaning.IGNORE:
            return None
        error = exception_line(text, record.number)
        meaning = trouble[0].meaning if trouble else None if error else unsigned_meaning(record, text)
        stands_alone = any(_begins_something(*hit) for hit in hits)
        if stands_alone:
            stream.end_message()
        elif stream.take_continuation(
            record,
            text,
            own_error=bool(error or trouble or (meaning in (Meaning.LOGGED, Meaning.WARNING) and record.level is None)),
        ):
            stream.name_rank(record)
            return None
        is_fact = self._take_facts(record, hits, only_mentions=bool(error or trouble))
        if error:
            error.meaning = (
                Meaning.CAUSE if record.site is not None or record.stream.startswith(("(", "[")) else Meaning.QUOTED
            )
        elif meaning is Meaning.SUSPECT and (error := mentioned_exception(text, record.number)):
            error.meaning = meaning = Meaning.LOGGED
        elif meaning and not is_fact:
            error = self._plain_error(record, text, meaning)
        elif not is_fact and record.level is None and (error := mentioned_exception(text, record.number)):
            error.meaning = Meaning.LOGGED
        if not error:
            return None
        stream.begin_error(record, error, meaning or error.meaning)
        return meaning or error.meaning

    def _plain_error(self, record: Record, text: str, meaning: Meaning) -> Error:
        error = Error(None, [(record.number, text)], meaning=meaning)
        if thrown := _THROWN.search(text):
            self._thrown = thrown["type"]
        elif text.startswith("what():"):
            error = Error(
                self._thrown, [(record.number, text.removeprefix("what():").strip())], fatal=True, native=True
            )
            self._thrown = None
        return error

    def _take_facts(self, record: Record, hits: list[Hit], *, only_mentions: bool) -> bool:
        is_fact = False
        for sign, found in hits:
            if sign.engine and not sign.loud:
                (self.collector.hinted_engines if sign.meaning is Meaning.HINT else self.collector.engines).add(
                    sign.engine
                )
            if not Meaning.WARNING < sign.meaning < Meaning.MENTION or only_mentions:
                continue
            is_fact = True
            finding = self._finding(record, sign.meaning)
            finding.sign, stretch = sign, self.collector.begin(sign.meaning)
            if sign.meaning in (Meaning.DUMP, Meaning.CONFIG):
                self._finish_dump()
                self._dump = OpenDump(finding, found), stretch
            else:
                finding.values = captured_values(sign, found)
                self.collector.add(finding, stretch)
        return is_fact

    def _continues_dump(self, record: Record) -> bool:
        if self._dump and self._dump[0].finding.record.stream == record.stream:
            if self._dump[0].take(record):
                return True
            self._finish_dump()
        return False

    def _finish_dump(self) -> None:
        if self._dump:
            self.collector.add(self._dump[0].finish(), self._dump[1])
            self._dump = None

    def _time_of(self, record: Record) -> str | None:
        """Its own stamp or the one before; but TGI replays a dead shard's output, with older stamps inside."""
        time = normalize(self._stamp) if self._stamp else None
        if time and (not self._latest or seconds(time) > seconds(self._latest)):
            self._latest = time
        return self._latest if not record.stamp and "tgi" in self.collector.engines else time

    def _finding(self, record: Record, meaning: Meaning) -> Finding:
        time = self._time_of(record)
        return Finding(
            meaning,
            self.file,
            record,
            self.position,
            record.number,
            time,
            last_order=self.position,
            last_time=time,
            processes=[record.process] if record.process else [],
            ranks=set() if record.rank is None else {record.rank},
        )

    def _start_error(self, record: Record, meaning: Meaning) -> Pending:
        return Pending(self._finding(record, meaning), self.collector.begin(meaning))

    def _finish_error(self, pending: Pending) -> None:
        finding = pending.finding
        for error in finding.chain:
            if not error.is_cut_off:
                classify(error, finding.record.level)
            if error.sign and error.sign.engine:
                self.collector.engines.add(error.sign.engine)
            self.collector.engines.update(filter(None, {engine_of_path(frame.path) for frame in error.frames}))
        self.collector.engines.update(filter(None, {engine_of_path(frame.path) for frame in pending.frames}))
        finding.error = most_telling(finding.chain)
        finding.fatal = any(error.fatal for error in finding.chain)
        if finding.meaning is not Meaning.HARMLESS:
            finding.meaning = finding.error.meaning
        self.collector.add(finding, pending.stretch)


def _begins_something(sign: Sign, found: re.Match[str]) -> bool:
    """Whether a line with this sign cannot be part of the message before it."""
    if sign.meaning is Meaning.CAUSE:
        return sign.explains is not None
    # A wrapper's advice may close the message that it quotes.
    return sign.meaning not in _WEAK and not (sign.meaning is Meaning.WRAPPER and found.start() > _CLOSING_WORDS_AT)
