"""Turns what signs capture, and the dumps that they announce, into named values."""

import re
from bisect import bisect_right
from typing import Any

from triage.analysis.catalog import Meaning, Sign
from triage.analysis.findings.dumps import read_settings, split_items, to_value
from triage.analysis.findings.finding import Finding
from triage.analysis.lines.prefixes import Record

_ENVIRONMENT = ("driver", "cuda", "python")
_PACKAGES = ("torch", "nccl", "lmdeploy")
_SWITCHES = ("prefix_caching", "prefill_chunking")
_MAX_DUMP_LINES, _MAX_DUMP_CHARS = 400, 32_000
_DUMP_LINE = re.compile(r"[^=:,]*[=:,]|\s*[)\[\]}]")


def captured_values(sign: Sign, found: re.Match[str]) -> dict[str, Any]:
    """A group's name says where its text goes; any other name is a backend fact."""
    groups = {name: text.strip() for name, text in found.groupdict().items() if text}
    if "gpu" in groups:
        return {f"gpus.{index}": groups["gpu"] for index in groups["index"].split(",")} | (
            {"backend.device": groups["device"]} if "device" in groups else {}
        )
    if "package" in groups:
        return {f"packages.{groups['package'].lower().replace('_', '-')}": groups["release"]}
    if "variable" in groups:
        return {f"env.{groups['variable']}": groups.get("value", "").strip("\"'")}
    if "arg" in groups:
        return {f"args.{groups['arg']}": to_value(groups["value"])}
    values = {f"backend.{name}": value for name, value in sign.values.items()}
    for name, text in groups.items():
        if name == "version":
            values[f"version.{sign.engine or 'vllm'}"] = text
        elif name in _ENVIRONMENT:
            values[f"environment.{name}"] = text
        elif name in _PACKAGES:
            values[f"packages.{name}"] = text
        elif name in _SWITCHES:
            values[f"backend.{name}"] = text.lower() in ("1", "true")
        else:
            values[f"backend.{name}"] = to_value(text.replace(",", ""))
    return values


class OpenDump:
    """A dump that may go on over further lines, as printed or as a terminal wrapped it."""

    def __init__(self, finding: Finding, found: re.Match[str]) -> None:
        self.finding = finding
        self._text = found.string[found.start("first") if "first" in found.groupdict() else found.end() :]
        self._starts, self._numbers = [0], [finding.record.number]
        self._is_open = finding.meaning is Meaning.DUMP and not split_items(self._text)[1]

    def take(self, record: Record) -> bool:
        first = self.finding.record
        is_new_record = record.site is not None and record.number != first.number and record.engine is not None
        is_full = len(self._starts) >= _MAX_DUMP_LINES or len(self._text) >= _MAX_DUMP_CHARS
        if not self._is_open or is_new_record or is_full:
            return False
        if record.text and (not _DUMP_LINE.match(record.text) or record.text.startswith(("Traceback", "Error: "))):
            return False
        self._starts.append(len(self._text))
        self._numbers.append(record.number)
        self._text += record.text
        self.finding.end_line = record.number
        self._is_open = not record.text.endswith((")", "}")) or not split_items(self._text)[1]
        return True

    def finish(self) -> Finding:
        section = "args" if self.finding.meaning is Meaning.DUMP else "config"
        for offset, name, value in read_settings(self._text):
            self.finding.values[f"{section}.{name}"] = value
            self.finding.value_lines[f"{section}.{name}"] = self._numbers[bisect_right(self._starts, offset) - 1]
        return self.finding
