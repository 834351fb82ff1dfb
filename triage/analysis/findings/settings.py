"""Turns what signs capture into named values."""

import re

from triage.analysis.catalog import Sign
from triage.analysis.findings.dumps import to_value
from triage.analysis.findings.finding import Sections
from triage.analysis.tables import FINDINGS


def captured_values(sign: Sign, found: re.Match[str]) -> Sections:
    """A group's name says where its text goes; any other name is a backend fact."""
    groups = {name: text.strip() for name, text in found.groupdict().items() if text and name != "number"}
    device = {"device": groups["device"]} if "device" in groups else {}
    if "gpu" in groups:
        gpus = dict.fromkeys(groups["index"].split(","), groups["gpu"])
        return {"gpus": gpus, "backend": device} if device else {"gpus": gpus}
    if "shipped" in groups:  # What an image or a wheel is called, which what is installed may contradict.
        return {"shipped": {groups.get("package", sign.owner).replace("_", "-"): groups["shipped"]} | device}
    if "package" in groups:
        return {"packages": {groups["package"].lower().replace("_", "-"): groups["release"]}}
    if "variable" in groups:
        return {"env": {groups["variable"]: groups.get("value", "").strip("\"'")}}
    if "arg" in groups:
        return {"args": {groups["arg"]: to_value(groups["value"])}}
    values: Sections = {"backend": dict(sign.values)} if sign.values else {}
    for name, text in groups.items():
        if name == "version":
            values["version"] = {sign.owner: text}
        elif name in FINDINGS["sections"]:
            values.setdefault(FINDINGS["sections"][name], {})[name] = text
        else:
            value = text.lower() in ("1", "true") if name in FINDINGS["switches"] else to_value(text.replace(",", ""))
            values.setdefault("backend", {})[name] = value
    return values
