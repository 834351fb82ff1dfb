"""The shipped table: for each name, the releases in which its value changed. `null` means that it is gone."""

import json
from pathlib import Path
from typing import Any

from packaging.version import Version

from tools.releases.reader import Facts

SECTIONS = ("flags", "fields", "successors", "variables", "architectures", "pins")


def read_table(path: Path) -> tuple[dict[str, Facts], dict[str, str]]:
    """The facts and the date of each release that the file has."""
    table = json.loads(path.read_text()) if path.exists() else {"dates": {}}
    releases: dict[str, Facts] = {}
    state: Facts = {section: {} for section in SECTIONS}
    for version in table["dates"]:
        for section in SECTIONS:
            changed = {name: history[version] for name, history in table[section].items() if version in history}
            state[section] = {name: value for name, value in (state[section] | changed).items() if value is not None}
        releases[version] = dict(state)
    return releases, table["dates"]


def write_table(path: Path, releases: dict[str, Facts], dates: dict[str, str]) -> None:
    """One name on each line, so that a new release makes a readable diff."""
    versions = sorted(releases, key=Version)
    table: dict[str, dict[str, Any]] = {"dates": {version: dates[version] for version in versions}}
    before: Facts = {section: {} for section in SECTIONS}
    for version in versions:
        facts = releases[version] | {"flags": _with_former_names(releases[version]["flags"], before["flags"])}
        for section in SECTIONS:
            histories = table.setdefault(section, {})
            for name in facts[section].keys() | before[section].keys():
                if facts[section].get(name) != before[section].get(name):
                    histories.setdefault(name, {})[version] = facts[section].get(name)
        before = facts
    parts = []
    for section, entries in table.items():
        names = entries if section == "dates" else sorted(entries)
        lines = (f"{json.dumps(name)}:{json.dumps(entries[name], separators=(',', ':'))}" for name in names)
        parts.append(f'"{section}":{{\n' + ",\n".join(lines) + "\n}")
    path.write_text("{\n" + ",\n".join(parts) + "\n}\n")


def _with_former_names(flags: dict[str, Any], earlier: dict[str, Any]) -> dict[str, Any]:
    """A renamed flag is not gone while its old spelling is taken, and that spelling keeps its old name."""
    result = dict(flags)
    for name, facts in flags.items():
        for spelling in (*facts.get("aliases", ()), facts.get("flag", "")):
            former = spelling.lstrip("-").replace("-", "_")
            if former in earlier and former not in flags:
                result[former] = {key: value for key, value in facts.items() if key in ("default", "switch")}
                aliases = [alias for alias in result[name].get("aliases", ()) if alias != spelling]
                result[name] = {
                    key: value for key, value in (result[name] | {"aliases": aliases}).items() if value != []
                }
    return result
