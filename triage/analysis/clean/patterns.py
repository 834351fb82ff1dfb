"""The names, leads and forms of secrets.toml, and the three engines that its patterns are for."""

from functools import cache
from typing import Any, NamedTuple

import re2

from triage.analysis.tables import SECRETS

RE2_OPTIONS = re2.Options()
RE2_OPTIONS.encoding, RE2_OPTIONS.never_capture, RE2_OPTIONS.max_mem = re2.Options.Encoding.LATIN1, True, 48 << 20
compiled = SECRETS.compiled


class Entry(NamedTuple):
    """A name, a lead or a form. secrets.toml explains the fields."""

    pattern: str = ""  # A form without one only has its lines read.
    kind: str = ""
    doubt: int = 0
    sign: str = ""
    near: str = ""
    reach: int = 0
    flag: bool = False
    stop: bool = False


@cache
def extended(pattern: str) -> Any:
    """With `regex`, which looks behind any distance, keeps every capture of a group, and can be given a timeout."""
    import regex  # Slow to import.

    return regex.compile(SECRETS.expanded(pattern), regex.MULTILINE)


@cache
def fast(pattern: str) -> Any:
    """With RE2, which is quick over long text but cannot look around."""
    return re2.compile(SECRETS.expanded(pattern), RE2_OPTIONS)


NAMES, LEADS, _FORMS = ([Entry(**entry) for entry in SECRETS[table]] for table in ("names", "leads", "forms"))
SHAPES = [
    Entry(f"(?={shape})<<SHAPE_START>>(?P<value>{shape})", kind, sign=shape)
    for kind, shapes in SECRETS["shapes"].items()
    for shape in shapes
]
_COMMANDS = {name: f"(?:{name})<<ARGS>>(?:{lead})" for name, lead in SECRETS["commands"].items()}
FORMS = [*(Entry(pattern, "password", sign=name) for name, pattern in _COMMANDS.items()), *_FORMS, *SHAPES]
