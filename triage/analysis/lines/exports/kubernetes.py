"""Pods and events from `kubectl get -o json` or `-o yaml`, in the words of `kubectl describe`."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from triage.analysis.lines.exports.entries import Entry, Read, lines_of
from triage.analysis.lines.exports.times import moment_of
from triage.analysis.tables import EXPORTS

_MOST_YAML = 1024**2  # Characters. The parser is slow, so the rest is read as it is written.


def is_object(value: object) -> bool:
    """In a list from the API, the items do not say their kind."""
    if not isinstance(value, dict) or "metadata" not in value or value.get("kind") not in ("Pod", "Event", None):
        return False
    return "involvedObject" in value or "regarding" in value or bool(_at(value, "spec", "containers", kind=list))


def describe(item: dict[str, Any], number: int, source: str) -> Iterator[Entry]:
    """`source` is the object as it is written, from line `number` on."""
    for key, value, text in _event(item) if "involvedObject" in item or "regarding" in item else _pod(item):
        found = re.search(rf"""\b{key}"?: *["']?{re.escape(value[:12])}""", source)
        times = (_text(item, name) for name in ("lastTimestamp", "eventTime", "firstTimestamp"))
        moment = next(filter(None, map(moment_of, times)), None)
        yield Entry(number + source.count("\n", 0, found.start() if found else 0), text, moment, "")


def _event(event: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    origin = _text(event, "source", "component") or _text(event, "reportingComponent") or "kubelet"
    message = _text(event, "message") or _text(event, "note")
    yield "(?:message|note)", "", f"  {_text(event, 'type')}  {_text(event, 'reason')}  {origin}  {message}"


def _pod(pod: dict[str, Any]) -> Iterator[tuple[str, str, str]]:
    """Each line with the key and the value that it comes from."""
    import yaml  # Slow to import.

    status = _at(pod, "status")
    yield "name", "", f"Name:  {_text(pod, 'metadata', 'name')}"
    yield "phase", "", f"Status:  {_text(status, 'phase')}"
    yield from _labelled(status, "details", "")
    yield "image", "", yaml.safe_dump({"spec": _at(pod, "spec")}, sort_keys=False, width=10**6, allow_unicode=True)
    for condition in _at(status, "conditions", kind=list):
        if _text(condition, "type") == "PodScheduled":
            yield from _labelled(condition, "details", "")
    for container in _at(status, "initContainerStatuses", kind=list) + _at(status, "containerStatuses", kind=list):
        yield "containerStatuses", "", f"  {_text(container, 'name')}:"
        for key, label in EXPORTS["states"].items():
            for state in _at(container, key):
                yield str(key), "", f"    {label}:  {str(state).title()}"
                yield from _labelled(_at(container, key, state), "details", "      ")
        yield from _labelled(container, "counts", "    ")


def _labelled(value: object, labels: str, indent: str) -> Iterator[tuple[str, str, str]]:
    for key, label in EXPORTS[labels].items():
        if text := _text(value, key):
            yield key, text, f"{indent}{label}:  {text}"


def _at(value: Any, *path: str, kind: Any = dict) -> Any:
    """What is at the path, or an empty one of its kind."""
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, kind) else kind()


def _text(value: object, *path: str) -> str:
    return "" if isinstance(found := _at(value, *path[:-1]).get(path[-1]), dict | list | None) else str(found)


def sniff(head: str) -> Read | None:
    """A manifest has no state, and is read as it is written."""
    return _read_yaml if EXPORTS.YAML_START.match(head) and EXPORTS.YAML_STATE.search(head) else None


def _read_yaml(texts: Iterable[str]) -> Iterator[Entry]:
    """Object by object. What is no part of one, such as a log below it, stays as it is."""
    import yaml

    held: list[str] = []
    left = _MOST_YAML
    for number, line in enumerate(chain(lines_of(texts), ["."]), 1):
        is_in_item = not held or held[0][0] != "-" or line[:1] in " "
        is_inside = EXPORTS.YAML_LINE.match(line) and line[:3] != "---" and is_in_item
        if held and (not is_inside or EXPORTS.YAML_OBJECT.match(line) or len(line) > left):
            source, first = "\n".join(held), number - len(held)
            try:
                item = yaml.safe_load(source.replace("- ", "  ", 1) if source[0] == "-" else source)
            except (yaml.YAMLError, ValueError, RecursionError):
                item = None
            yield from describe(item, first, source) if is_object(item) else map(Entry, range(first, number), held)
            held = []
        if held or (EXPORTS.YAML_OBJECT.match(line) and len(line) <= left):
            held.append(line)
            left -= len(line) + 1
        elif line != ".":
            yield Entry(number, line)
