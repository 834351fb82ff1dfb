"""Recognises the catalog's programs and images."""

import re
from collections.abc import Sequence

from triage.analysis.catalog import PROFILES
from triage.analysis.catalog.profiles import Program
from triage.analysis.diagnosis import EngineName
from triage.analysis.tables import LAUNCH

_STARTS = [(start, name, one) for name, profile in PROFILES.items() for one in profile.programs for start in one.starts]
# The text that each start shows however Python is named, and also as it is typed on Windows.
START_TEXTS = [start.removeprefix("python ").partition("*")[0] for start, _, _ in _STARTS]
START_TEXTS += [f"{start.split()[0]}.exe " for start, _, _ in _STARTS if re.match(r"(?!python )\S+ ", start)]
_ANY_START = "|".join(f"({re.escape(start)})(?= |$)" for start, _, _ in _STARTS).replace(r"\*", r"[\w.]*")


def program_name(word: str) -> str:
    name = re.split(r"[/\\]", word)[-1].removesuffix(".exe")
    return "python" if re.fullmatch(r"python[\d.]*", name) else name


def program_at(values: Sequence[str], start: int) -> tuple[EngineName, Program, int] | None:
    """The engine whose program begins at this word, the program, and the index of its first argument."""
    indices = [i for i in range(start, min(start + 7, len(values))) if values[i] not in ("-u", "-O", "-B")]
    names = [program_name(values[i]) if i == start or values[i].endswith(".py") else values[i] for i in indices]
    found = re.match(_ANY_START, " ".join(names))
    if not found or not found.lastindex:
        return None
    _, engine, program = _STARTS[found.lastindex - 1]
    return engine, program, indices[found.group().count(" ")] + 1


def read_image(image: str) -> tuple[EngineName, str | None, bool]:
    """The engine, its version, and whether the image starts the server by itself."""
    name = re.sub(r"(?::[\w.${}-]+)?(?:@.*)?$", "", image.lower())
    for engine, profile in PROFILES.items():
        images = profile.images
        if images.any and re.search(images.any, name):
            tag = re.search(f"(?:{images.released}){LAUNCH.RELEASE.pattern}", image) if images.released else None
            return engine, tag[1] if tag else None, bool(images.serving and re.search(images.serving, name))
    return "unknown", None, False
