"""All that is particular to one engine, apart from its signs. docs/engines.md explains the fields."""

from typing import Literal

from msgspec import Struct

from triage.analysis.diagnosis import EngineName

FlagStyle = Literal["abbreviated", "lists", "negated", "size-suffixes", "underscores", "boolean-values", "variables"]
Part = Literal["error", "traceback", "launch", "command", "environment", "version", "expected", "log"]


class Program(Struct, frozen=True, forbid_unknown_fields=True):
    starts: list[str]  # Its first words, without folders. Any Python is `python`, and `*` is more of a word.
    positional: str | None = None  # The argument that a leading bare word gives.
    is_bare: bool = False  # It takes no arguments, so its words alone are a launch.
    is_client: bool = False  # Its variables and flags do not reach the server.


class Images(Struct, frozen=True, forbid_unknown_fields=True):
    any: str | None = None  # Fits the name of an image that holds the engine.
    serving: str | None = None  # Fits those of them whose entry point is the server, so that flags follow the name.
    released: str | None = None  # Fits the makers' own, which alone are tagged with the engine's version.
    own_flag: str | None = None  # Tells the engine after an image that does not.


class Field(Struct, frozen=True, forbid_unknown_fields=True):
    label: str
    parts: list[Part]
    id: str | None = None  # GitHub fills in from a link only the fields that have one.


class Tracker(Struct, frozen=True, forbid_unknown_fields=True):
    """The form for bug reports, as the repository's .github/ISSUE_TEMPLATE has it."""

    fields: list[Field]
    template: str | None = None
    title_prefix: str = ""
    collect: str | None = None  # The command whose output the form asks for.


class Profile(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    name: EngineName
    title: str
    precedence: int = 0  # Where a run shows several engines, the lowest wins.
    embeds: list[EngineName] = []  # Engines whose lines it prints.
    is_launcher: bool = False  # It starts other engines, so it counts only where none shows.
    package: str | None = None
    debug_hint: str | None = None
    # With the groups `time`, `level`, `site` and `process`, where the format has them.
    prefixes: list[str] = []
    plain_prefix: bool = False  # Other programs use its prefix too, unless a process is named in it.
    prefix_on_each_line: bool = False  # Of a message of several lines.
    relays_children: bool = False  # One of its records may hold a child's whole output, with older stamps.
    stops_children: bool = False  # With SIGTERM, after one has crashed.
    own_ready_line: bool = False  # Its HTTP server is up before the model is ready.
    paths: str | None = None  # Fits the paths of the engine's own source files.
    loggers: str | None = None  # Fits the logger's name in JSON records, and the name of a container or unit.
    config_args: dict[str, str] = {}  # Name in a CONFIG dump: name as an argument.
    backend_args: dict[str, str] = {}  # Name in any dump: name as a backend fact.
    attention_names: dict[str, str] = {}
    programs: list[Program] = []  # The first is what its serving images start.
    images: Images = Images()
    calls: dict[str, str] = {}  # A Python callee: the name of its first argument.
    flag_style: list[FlagStyle] = []
    former_names: dict[str, str] = {}  # An argument: its older name. Never give both.
    variables: str | None = None  # Fits the names of the variables that steer it.
    repository: str | None = None  # On GitHub.
    tracker: Tracker | None = None


UNKNOWN = Profile(name="unknown", title="the program")
