"""Turns what signs capture into named values."""

import re
from typing import Any

from triage.analysis.catalog import Sign
from triage.analysis.findings.dumps import to_value

_ENVIRONMENT = ("driver", "cuda", "python")
_PACKAGES = ("torch", "nccl")
_SWITCHES = ("prefix_caching", "prefill_chunking")


def captured_values(sign: Sign, found: re.Match[str]) -> dict[str, Any]:
    """A group's name says where its text goes; any other name is a backend fact."""
    groups = {name: text.strip() for name, text in found.groupdict().items() if text and name != "number"}
    if "gpu" in groups:
        return {f"gpus.{index}": groups["gpu"] for index in groups["index"].split(",")} | (
            {"backend.device": groups["device"]} if "device" in groups else {}
        )
    if "shipped" in groups:  # What an image or a wheel is called, which what is installed may contradict.
        return {f"shipped.{groups.get('package', sign.owner).replace('_', '-')}": groups["shipped"]}
    if "package" in groups:
        return {f"packages.{groups['package'].lower().replace('_', '-')}": groups["release"]}
    if "variable" in groups:
        return {f"env.{groups['variable']}": groups.get("value", "").strip("\"'")}
    if "arg" in groups:
        return {f"args.{groups['arg']}": to_value(groups["value"])}
    values = {f"backend.{name}": value for name, value in sign.values.items()}
    for name, text in groups.items():
        if name == "version":
            values[f"version.{sign.owner}"] = text
        elif name in _ENVIRONMENT:
            values[f"environment.{name}"] = text
        elif name in _PACKAGES:
            values[f"packages.{name}"] = text
        elif name in _SWITCHES:
            values[f"backend.{name}"] = text.lower() in ("1", "true")
        else:
            values[f"backend.{name}"] = to_value(text.replace(",", ""))
    return values
