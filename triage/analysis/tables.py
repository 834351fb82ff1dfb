"""The patterns, word lists and templates that packages keep in a TOML file beside their code.

In a pattern, <<NAME>> stands for another entry of [patterns], and a line break, with its indentation, means nothing.
"""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, AnyStr, Generic

from triage.analysis.cache import cached, digest_of


class Table(Generic[AnyStr]):
    """`table.NAME` is a pattern, compiled at first use since most logs need few. `table["name"]` is any other entry."""

    def __init__(self, file: str, convert: Callable[[str], AnyStr], flags: int = 0) -> None:
        path = Path(__file__).parent / file
        content = path.read_bytes()
        self._data = cached(path, digest_of([content]), lambda: _parse(content))
        self._convert: Callable[[str], AnyStr] = convert
        self._flags = flags

    def __getitem__(self, key: str) -> Any:
        return self._data[key]

    def __getattr__(self, name: str) -> re.Pattern[AnyStr]:
        if name not in self["patterns"]:
            raise AttributeError(name)
        setattr(self, name, pattern := self.compiled(self["patterns"][name]))
        return pattern

    def compiled(self, pattern: str) -> re.Pattern[AnyStr]:
        return re.compile(self.expanded(pattern), self._flags)

    def expanded(self, pattern: str) -> AnyStr:
        while re.search(r"<<\w+>>", pattern := re.sub(r"\n *", "", pattern)):
            pattern = re.sub(r"<<(\w+)>>", lambda found: f"(?:{self['patterns'][found[1]]})", pattern)
        return self._convert(pattern)


def _parse(content: bytes) -> dict[str, Any]:
    import tomllib  # Needed only when the file has changed.

    return tomllib.loads(content.decode())


def any_of(patterns: dict[str, str]) -> re.Pattern[str]:
    """One pattern for all; a match's `lastgroup` names the first that fits."""
    unnamed = {name: re.sub(r"\(\?P<\w+>", "(?:", pattern) for name, pattern in patterns.items()}
    return re.compile("|".join(f"(?:{pattern})(?P<{name}>)" for name, pattern in unnamed.items()) or "(?!)")


CARRIERS = Table("lines/carriers/carriers.toml", str)
CHANGES = Table("changes.toml", str)
EXPORTS = Table("lines/exports/exports.toml", str)
FORMATS = Table("clean/formats.toml", str.encode)
LAUNCH = Table("launch/launch.toml", str)
SECRETS = Table("clean/secrets.toml", str.encode, re.MULTILINE)
