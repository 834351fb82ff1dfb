"""Log records in JSON: the engines' own, and those of Docker, journald and log collectors."""

import json
import re
from datetime import UTC, datetime
from typing import Any

from triage.analysis.text import Line

Record = dict[str, Any]

_MESSAGES = ("message", "msg", "log", "MESSAGE", "textPayload", "@message", "Message")
TRACEBACKS = ("exc_info", "exc_text", "exception", "stack_info", "stack_trace", "stacktrace", "traceback")
_TIMES = ("timestamp", "time", "asctime", "@timestamp", "ts", "created", "__REALTIME_TIMESTAMP")
_LEVEL_KEYS = ("level", "levelname", "severity", "log.level")
_SOURCES = ("CONTAINER_NAME", "SYSLOG_IDENTIFIER", "processName", "logStreamName", "container_name")
_OTHER_SIGNS = frozenset((*_TIMES, *_LEVEL_KEYS, *_SOURCES, *TRACEBACKS, "stream", "target", "log", "MESSAGE"))
_LEVELS = {name: name for name in ("DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL")}
_LEVELS |= {"TRACE": "DEBUG", "WARN": "WARNING", "ERR": "ERROR", "FATAL": "CRITICAL", "SUCCESS": "INFO"}
_DOCKER_KEYS = frozenset(("log", "stream", "time", "attrs"))
_DECODER = json.JSONDecoder(strict=False)
_STAMP = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:[.,](\d+))?(Z|[+-]\d\d:?\d\d)?")

_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[nrt\"'\\/])")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_SURROGATE = re.compile("[\ud800-\udfff]")
_HEAD = re.compile(r'\s*(?:\{(?="(?:timestamp|asctime|time|log|level|message)").{0,300}?)?"(?:message|log|msg)": ?"')
_TAIL = re.compile(r'(?<!\\)"\}?, ?"(?:target|stream|levelname|level|timestamp)": ?".{0,400}\}\s*$')
_WHOLE_STRING = re.compile(r"\s*b?([\"'])(.*)\1,?\s*")


def parse(text: str) -> Record | None:
    try:
        record = _DECODER.decode(text.rstrip(", "))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def is_docker(record: Record) -> bool:
    return "stream" in record and record.keys() <= _DOCKER_KEYS


def unwrap(record: Record, outer: Line) -> Line | None:
    """The record's text, which may hold several lines, or None for other JSON, such as a response body."""
    if is_docker(record) and isinstance(text := record.get("log"), str):  # The commonest, so it skips the search.
        return Line(outer.number, _printable(text), iso_time(record.get("time")) or outer.time, outer.source)
    for key in ("fields", "jsonPayload", "record"):
        if isinstance(record.get(key), dict):
            record = record | record[key]
    message = first_text(record, _MESSAGES)
    if message is None and isinstance(codes := record.get("MESSAGE"), list):  # journald's form for control codes
        message = bytes(code for code in codes if isinstance(code, int) and 0 < code < 256).decode(errors="ignore")
    if message is None or not ("\n" in message or _OTHER_SIGNS & record.keys()):
        return None
    if isinstance(record.get("level"), dict):  # loguru keeps the traceback only in the formatted text
        message = first_text(record, ("text",)) or message
        record = {**record, "level": record["level"].get("name")}
    return Line(
        outer.number,
        _printable(with_traceback(message, record)),
        next((time for key in _TIMES if key in record and (time := iso_time(record[key]))), outer.time),
        _source(record) or outer.source,
        _LEVELS.get((first_text(record, _LEVEL_KEYS) or "").upper(), outer.level),
        _printable(first_text(record, ("target", "name", "logger")) or "") or outer.logger,
    )


def with_traceback(message: str, record: Record) -> str:
    traceback = first_text(record, TRACEBACKS)
    return message.removesuffix("\n") + "\n" + traceback if traceback and traceback not in message else message


def iso_time(value: object) -> str | None:
    """From a stamp, or from the seconds, milliseconds, microseconds or nanoseconds since 1970."""
    text = str(value)
    if found := _STAMP.match(text):
        day, clock, fraction, zone = found.groups()
        return f"{day}T{clock}{'.' + fraction if fraction else ''}{zone or ''}"
    if re.fullmatch(r"[0-9]{10}(?:[0-9]{3}){0,3}(?:\.[0-9]+)?", text):
        seconds = float(f"{text[:10]}.{text[10:].replace('.', '')}0")
        return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")
    return None


def salvage(text: str) -> str | None:
    """The text of a record that is cut at either end, or of a whole log whose line ends were escaped."""
    head, tail = _HEAD.match(text), _TAIL.search(text, max(0, len(text) - 500))
    if head and not tail and text.rstrip().endswith("}") and parse(text) is not None:
        return None
    if head or (tail and not text.startswith("{") and '{"' not in text[:300]):
        body = text[head.end() if head else 0 : tail.start() if tail else None]
        return unescape(re.sub(r'(?<!\\)"[,} ]{0,4}$', "", body))
    if text.count("\\n") < 3:
        return None
    if (string := _WHOLE_STRING.fullmatch(text)) and "Traceback (most recent call last)" in text:
        return unescape(string[2])
    # Escapes inside a quoted value, such as a prompt or an error's repr, belong to that value.
    before = text[: text.index("\\n")].replace('\\"', "")
    if before.count('"') % 2 or before.count("'") % 2 or re.search(r"(?i)prompt|content|[=:(\[] ?b?[\"']", before):
        return None
    return None if re.search(r"\b[A-Za-z]:\\", text[: len(before) + 2]) else unescape(text)  # A Windows path


def unescape(text: str) -> str:
    def character(found: re.Match[str]) -> str:
        code = found[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPES.get(code, code)

    return _printable(_ESCAPE.sub(character, text))


def _printable(text: str) -> str:
    """JSON can spell NULs and lone surrogates, which databases refuse."""
    return (text if text.isascii() else _SURROGATE.sub("", text)).replace("\0", "")


def first_text(record: Record, keys: tuple[str, ...]) -> str | None:
    for key in keys:
        if key in record and isinstance(value := record[key], str):
            return value
    return None


def _source(record: Record) -> str | None:
    spans = record.get("spans")
    for holder in (record, record.get("span"), *(spans if isinstance(spans, list) else ())):
        if isinstance(holder, dict) and "rank" in holder and str(holder["rank"]).isdecimal():
            return f"rank={holder['rank']}"
    if isinstance(pod := record.get("kubernetes"), dict):
        name = first_text(pod, ("pod_name", "container_name"))
    else:
        name = first_text(record, _SOURCES)
    return _printable(name[:200]) if name and name != "MainProcess" else None
