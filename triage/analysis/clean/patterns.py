"""Reads secrets.toml. A pattern is compiled when it is first needed, since most logs need few."""

import re
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import re2
import regex

_DATA = tomllib.loads(files(__package__).joinpath("secrets.toml").read_text("utf-8"))
_PARTS: dict[str, str] = _DATA["parts"] | _DATA["words"]


@dataclass(frozen=True)
class Entry:
    """A name, a lead or a form. secrets.toml explains the fields."""

    pattern: str
    kind: str = ""
    doubt: int = 0
    sign: str = ""
    near: str = ""
    reach: int = 0
    flag: bool = False
    stop: bool = False


def expanded(pattern: str) -> str:
    return re.sub(r"<<(\w+)>>", lambda found: f"(?:{expanded(_PARTS[found[1]])})", re.sub(r"\n *", "", pattern))


@cache
def compiled(pattern: str) -> re.Pattern[bytes] | regex.Pattern[bytes]:
    """With `re` if it can, since a call costs a fraction of one to `regex`."""
    try:
        return re.compile(expanded(pattern).encode(), re.MULTILINE)
    except re.error:
        return extended(pattern)


@cache
def extended(pattern: str) -> regex.Pattern[bytes]:
    """With `regex`, which looks behind any distance, keeps every capture of a group, and can be given a timeout."""
    return regex.compile(expanded(pattern).encode(), regex.MULTILINE)


@cache
def fast(pattern: str) -> Any:
    """With RE2, which is quick over long text but cannot look around."""
    return re2.compile(expanded(pattern).encode(), re2_options())


def re2_options() -> Any:
    options = re2.Options()
    options.encoding, options.never_capture, options.max_mem = re2.Options.Encoding.LATIN1, True, 24 << 20
    return options


NAMES = [Entry(**entry) for entry in _DATA["names"]]
LEADS = [Entry(**entry) for entry in _DATA["leads"]]
SHAPES = [
    Entry(rf"<<WORD_START>>(?=.[\w.-]{{2,80}}[A-Z0-9])(?P<value>{shape})", kind, sign=shape)
    for kind, shapes in _DATA["shapes"].items()
    for shape in shapes
]
_COMMANDS = [
    Entry(f"(?:{command})<<ARGS>>(?:{before})", "password", sign=command)
    for command, before in _DATA["commands"].items()
]
FORMS = [*_COMMANDS, *(Entry(**entry) for entry in _DATA["forms"]), *SHAPES]
