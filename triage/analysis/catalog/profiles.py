"""All that is particular to one engine, apart from its signs."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from triage.analysis.diagnosis import EngineName


@dataclass(frozen=True, kw_only=True)
class Profile:
    name: EngineName
    title: str
    precedence: int = 0  # Where a run shows several engines, the lowest wins.
    embeds: list[EngineName] = field(default_factory=list)  # Engines whose lines it prints.
    is_launcher: bool = False  # It starts other engines, so it counts only where none shows.
    package: str | None = None
    debug_hint: str | None = None
    # With the groups `time`, `level`, `site` and `process`, where the format has them.
    prefixes: list[str] = field(default_factory=list)
    plain_prefix: bool = False  # Other programs use its prefix too, unless a process is named in it.
    prefix_on_each_line: bool = False  # Of a message of several lines.
    relays_children: bool = False  # One of its records may hold a child's whole output, with older stamps.
    stops_children: bool = False  # With SIGTERM, after one has crashed.
    own_ready_line: bool = False  # Its HTTP server is up before the model is ready.
    paths: str | None = None  # Fits the paths of the engine's own source files.
    loggers: str | None = None  # Fits the logger's name in JSON records, and the name of a container or unit.
    config_args: Mapping[str, str] = field(default_factory=dict)  # Name in a CONFIG dump: name as an argument.
    backend_args: Mapping[str, str] = field(default_factory=dict)  # Name in any dump: name as a backend fact.
    attention_names: Mapping[str, str] = field(default_factory=dict)


UNKNOWN = Profile(name="unknown", title="the program")
