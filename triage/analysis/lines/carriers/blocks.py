"""Carriers that span lines: CSV exports, pretty-printed JSON, k9s borders and HTML."""

import re
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from triage.analysis.lines.carriers import json_records
from triage.analysis.text import Line

Take = Callable[[Line], None]
_LOOKAHEAD = 200  # Lines held while it is unclear what they are.


class Block(Protocol):
    def accept(self, line: Line) -> bool:
        """False when the line is no longer part of the block."""

    def flush(self) -> None:
        """Pass on what is held back: the block has ended, or lines are missing here."""


CSV_HEADER = r'(?i:(?=.{0,200}time)(?:"?[@\w.]++"?,){0,12}"?@?message"?(?:,"?[@\w.]++"?){0,12}\s*$)'
CSV_ROW = r'"?(?:1\d{12}|\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d(?:\.\d+Z?|Z|(?="?,")))"?,'


class Csv:
    """CloudWatch exports. Without a header, the time comes first and the message second."""

    _FIELD = r'(?:"(?:[^"]|"")*+"|[^,"]*+),'
    _QUOTED = re.compile(r'(?:[^"]++|"")*+')
    _ROW = re.compile(CSV_ROW)

    def __init__(self, inner: Take, header: str = "time,message,stream") -> None:
        columns = [name.strip('"@ ').lower() for name in header.split(",")]
        position = columns.index("message")
        self._inner = inner
        self._before = re.compile(self._FIELD * position)
        self._time_first = "time" in columns[0]
        self._message_last = position == len(columns) - 1
        self._time: str | None = None
        self._in_quotes = False

    def accept(self, line: Line) -> bool:
        text = line.text
        row = self._ROW.match(text)
        if (row or not (self._in_quotes or self._time_first)) and (before := self._before.match(text)):
            self._time = json_records.iso_time(row[0].strip('",')) if row else None
            text = text[before.end() :]
            self._in_quotes = text.startswith('"')
            if self._in_quotes:
                text = text[1:]
            elif not self._message_last:
                text = text.partition(",")[0]
        elif not self._in_quotes:
            if '""' not in text:
                return False
            self._in_quotes = True  # The start of this field is in lines that were skipped.
        if self._in_quotes and (field := self._QUOTED.match(text)):
            self._in_quotes = field.end() == len(text)
            text = field[0].replace('""', '"')
        self._inner(replace(line, text=text, time=self._time or line.time))
        return True

    def flush(self) -> None:
        self._in_quotes = False


class PrettyJson:
    """An indented record, as jq and cloud consoles show it."""

    def __init__(self, record: Take, plain: Take) -> None:
        self._record, self._plain = record, plain
        self._lines: list[Line] = []
        self._depth = 0

    def accept(self, line: Line) -> bool:
        text = line.text.strip()
        if self._lines and (self._depth == 0 or len(self._lines) > _LOOKAHEAD or text == '"events": ['):
            return False
        if text and text[0] not in '"{}[]-0123456789':
            return False
        self._lines.append(line)
        self._depth += text.endswith("{") - text.startswith("}")
        return True

    def flush(self) -> None:
        lines, self._lines, self._depth = self._lines, [], 0
        record = json_records.parse("".join(line.text for line in lines))
        if record and (inner := json_records.unwrap(record, lines[0])):
            holder = next((line for line in lines if re.match(r'\s*"(?:message|log|msg)"', line.text)), lines[0])
            self._record(replace(inner, number=holder.number))
        else:
            for line in lines:
                self._plain(line)


class Borders:
    """Lines between │ and │. Those of k9s go; a Rich traceback or a table keeps its own."""

    _LOG = re.compile(
        r'│ ?(?:\s*File ".*", line \d|Traceback \(most|\d{4}-\d\d-\d\d[T ]\d|\[\d{4}-\d\d|\(\w+ .*pid=\d|\[rank\d'
        r'|(?:INFO|WARNING|ERROR)[ :]|[\w.]+Error: |╭─+ Traceback|time=|\{"|[IWE]\d{4} \d)'
    )

    def __init__(self, inner: Take, plain: Take, *, is_k9s: bool | None = None) -> None:
        self._inner, self._plain, self._is_k9s = inner, plain, is_k9s
        self._lines: list[Line] = []

    def accept(self, line: Line) -> bool:
        if line.text and not line.text.startswith("│"):
            return False
        self._lines.append(line)
        if self._is_k9s is None and self._LOG.match(line.text):
            self._is_k9s = True
        if self._is_k9s is not None or len(self._lines) > _LOOKAHEAD:
            self.flush()
        return True

    def flush(self) -> None:
        lines, self._lines = self._lines, []
        for line in lines:
            if self._is_k9s:
                text = line.text.rstrip().removeprefix("│").removesuffix("│").removeprefix(" ").rstrip()
                self._inner(replace(line, text=text))
            else:
                self._plain(line)


_BREAKING = "br|p|div|pre|li|tr|h[1-6]|title|summary|details|blockquote|table|ul|ol|section|article|header|footer|nav"
HTML_PAGE = r"(?i:\s*<(?:!doctype html|html|head|body|meta|div|table|p|span)[ >])"
HTML_SNIPPET = r"<(?:pre|code|details|summary)[ >]|</details>"


def _character(entity: re.Match[str]) -> str:
    from html import unescape

    return unescape(entity[0])


class Html:
    """A saved page, or the tags that people put around a log in Markdown."""

    _TAG = re.compile(r"<(?:!--|(/?)(!?[a-zA-Z][\w-]*+)(?=[\s/>]|$))")
    _TAG_END = re.compile(r"""(?:[^>"]++|"[^"]*+")*+(?:(>)|(")|$)""")
    _BREAK = re.compile(_BREAKING)
    _SNIPPET_END = re.compile(r"(?:</(?:pre|code|details|summary)|<details[^<>]*)>\s*$")
    _SNIPPET_TAG = re.compile(f"{_BREAKING}|code|span|b|i|a|em|strong|font")

    def __init__(self, inner: Take, *, page: bool) -> None:
        self._inner, self._page = inner, page
        self._ended = False
        self._until: str | None = None  # What ends the comment, script or attribute that a line's end interrupted.
        self._in_tag = False
        self._after_tag: str | None = None

    def accept(self, line: Line) -> bool:
        if self._ended:
            return False
        pieces = self._text_of(line.text).split("\n")
        for piece in pieces:
            if piece.strip() or not line.text.strip():
                self._inner(replace(line, text=re.sub(r"&#?\w{1,8};", _character, piece)))
        self._ended = not self._page and self._SNIPPET_END.search(line.text) is not None
        return True

    def flush(self) -> None:
        self._until, self._in_tag, self._after_tag = None, False, None

    def _text_of(self, markup: str) -> str:
        kept, position = [], 0
        while True:
            if self._until:
                if (position := markup.find(self._until, position)) < 0:
                    break
                position, self._until = position + len(self._until), None
            elif self._in_tag:
                end = self._TAG_END.match(markup, position)
                if not end or not end[1]:
                    self._until = '"' if end and end[2] else None
                    break
                position, self._in_tag, self._until, self._after_tag = end.end(), False, self._after_tag, None
            elif tag := self._TAG.search(markup, position):
                kept += [markup[position : tag.start()], self._open(tag)]
                position = tag.end()
            else:
                kept.append(markup[position:])
                break
        return "".join(kept)

    def _open(self, tag: re.Match[str]) -> str:
        """Start to skip a tag, and give the text that stands for it."""
        if tag[2] is None:
            self._until = "-->"
            return ""
        name = tag[2].lower()
        if name in ("module", "class", "frozen", "lambda") or not (self._page or self._SNIPPET_TAG.fullmatch(name)):
            return tag[0]  # Python's own angle brackets, not escaped
        self._in_tag = True
        if name in ("script", "style") and not tag[1]:
            self._after_tag = f"</{tag[2]}>"
        return "\n" if self._BREAK.fullmatch(name) else ""
