"""What we know of engines and platforms. The data is in fixtures/catalog; this is the index over it."""

import re
from functools import cache, lru_cache

from ahocorasick_rs import AhoCorasick

from triage.analysis.catalog.files import catalog_data
from triage.analysis.catalog.meanings import Meaning
from triage.analysis.catalog.profiles import UNKNOWN, Profile
from triage.analysis.catalog.signs import Hit, Sign, to_sign
from triage.analysis.diagnosis import EngineName
from triage.analysis.records import from_json

__all__ = [
    "PROFILES", "Hit", "Meaning", "Profile", "Sign", "all_signs", "anchored_signs", "engine_of_logger",
    "engine_of_path", "matching_signs", "profile_of",
]  # fmt: skip

PROFILES: dict[EngineName, Profile] = {entry["name"]: from_json(Profile, entry) for entry in catalog_data()["engines"]}


def profile_of(engine: EngineName | None) -> Profile:
    return PROFILES.get(engine or "unknown", UNKNOWN)


@cache
def all_signs() -> list[Sign]:
    return sorted(map(to_sign, catalog_data()["signs"]), key=lambda sign: sign.meaning)


@cache
def _index() -> tuple[AhoCorasick, list[int]]:
    """All anchors, and for each the number of its sign."""
    pairs = [(anchor, number) for number, sign in enumerate(all_signs()) for anchor in sign.anchors]
    return AhoCorasick([anchor for anchor, _ in pairs]), [number for _, number in pairs]


def anchored_signs(text: str) -> list[Sign]:
    """Those that may fit, by meaning. A pattern is compiled only once its literal has turned up."""
    anchors, numbers = _index()
    hits, known = anchors.find_matches_as_indexes(text, overlapping=True), all_signs()
    return [known[index] for index in sorted({numbers[hit[0]] for hit in hits})] if hits else []


def matching_signs(text: str) -> list[Hit]:
    return [(sign, found) for sign in anchored_signs(text) if (found := sign.regex.search(text))]


@lru_cache(maxsize=4096)
def engine_of_path(path: str) -> EngineName | None:
    return next((name for name, one in PROFILES.items() if one.paths and re.search(one.paths, path)), None)


@lru_cache(maxsize=256)
def engine_of_logger(logger: str) -> EngineName | None:
    return next((name for name, one in PROFILES.items() if one.loggers and re.search(one.loggers, logger)), None)
