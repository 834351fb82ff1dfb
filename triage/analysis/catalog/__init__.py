"""What we know of engines and platforms. The data is in fixtures/catalog; this is the index over it."""

import re
from functools import cache, lru_cache

from msgspec import convert

from triage.analysis.catalog.files import catalog_data
from triage.analysis.catalog.literals import Index
from triage.analysis.catalog.meanings import Meaning
from triage.analysis.catalog.profiles import UNKNOWN, Profile
from triage.analysis.catalog.signs import NO_SIGN, Hit, Sign, to_sign
from triage.analysis.diagnosis import EngineName

__all__ = ["NO_SIGN", "Hit", "Meaning", "Profile", "Sign", "catalog_data"]

PROFILES: dict[EngineName, Profile] = {entry["name"]: convert(entry, Profile) for entry in catalog_data()["engines"]}
NEEDS: dict[str, list[list[str]]] = dict(catalog_data()["needs"])  # A rule adds its own as it is unpacked.
_lower = lru_cache(maxsize=16)(str.lower)


def rarest_need(pattern: str) -> list[str]:
    """The texts by which an `Index` finds the pattern. Empty if none is known."""
    return next(iter(NEEDS[pattern]), [])


def may_fit(pattern: str, text: str) -> bool:
    """Most patterns are never needed, and compiling them all would be a third of a small log's time."""
    lower = _lower(text)
    for choice in NEEDS.get(pattern, ()):
        for literal in choice:
            if literal in lower:
                break
        else:
            return False
    return True


def profile_of(engine: EngineName | None) -> Profile:
    return PROFILES.get(engine or "unknown", UNKNOWN)


def is_server(engine: EngineName | None) -> bool:
    return bool(engine) and not profile_of(engine).is_launcher


@cache
def all_signs() -> list[Sign]:
    return sorted(map(to_sign, catalog_data()["signs"]), key=lambda sign: sign.meaning)


@cache
def sign_index() -> Index[Sign]:
    """A pattern is compiled only once its literal has turned up."""
    return Index((sign, sign.anchors) for sign in all_signs())


@lru_cache(maxsize=4096)
def engine_of_path(path: str) -> EngineName | None:
    return next((name for name, one in PROFILES.items() if one.paths and re.search(one.paths, path)), None)


@lru_cache(maxsize=256)
def engine_of_logger(logger: str) -> EngineName | None:
    return next((name for name, one in PROFILES.items() if one.loggers and re.search(one.loggers, logger)), None)
