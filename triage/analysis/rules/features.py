"""Fixes that turn off or swap the feature whose code failed. The features are in fixtures/catalog/features."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, lru_cache

from msgspec import Struct, convert, field

from triage.analysis.catalog import catalog_data, may_fit, rarest_need
from triage.analysis.catalog.literals import Index
from triage.analysis.diagnosis import EngineName, Fix
from triage.analysis.rules.conditions import Fit, Scene, fit_fix
from triage.analysis.rules.fixes import fitted
from triage.analysis.rules.model import Remedy, When
from triage.analysis.rules.patterns import search_catalogs


class Feature(Struct, kw_only=True):
    id: str
    name: str
    code: str | None = None  # Fits a frame of it, or the words of an error from it.
    depth: int = 1000  # Code that wraps a whole step counts only among so many of the innermost frames.
    words: str | None = None  # What an error calls it, when it says that something does not work with it.
    when: When = field(default_factory=When)  # The failures that it can be blamed for.
    suspect: list[When] = []  # Where any holds, it may be at fault without a frame.
    fixes: list[Remedy]
    example: str


@cache
def features_of(engine: EngineName) -> list[Feature]:
    tables = catalog_data()["features"]
    return convert([*tables.get(engine, ()), *tables["libraries"]], list[Feature])


@cache
def _index(engine: EngineName) -> Index[Feature]:
    rows = ((one, pattern) for one in features_of(engine) for pattern in (one.code, one.words) if pattern)
    return Index((one, rarest_need(pattern)) for one, pattern in rows)


def crashed(scene: Scene) -> Iterator[Fix]:
    """For the features that the error names, then for those of its frames from the innermost outwards."""
    frames = [*scene.failure.frames, *scene.failure.stacks][::-1] if scene.failure else []
    found: dict[str, tuple[Feature, re.Match[str]]] = {}
    # A dump's paths begin at their package.
    for depth, place in enumerate([scene.error_words, *(f"/{frame}" for frame in frames)]):
        for feature, hit in _shown_in(place, scene.engine, is_error=not depth):
            if depth <= feature.depth:
                found.setdefault(feature.id, (feature, hit))
    for feature, hit in found.values():
        captures = {name: text for name, text in hit.groupdict().items() if text}
        yield from _fixes(feature, Fit(scene, scene.engine, captures), "crashed")


@lru_cache(maxsize=1024)  # Most frames are in every traceback.
def _shown_in(place: str, engine: EngineName, *, is_error: bool) -> list[tuple[Feature, re.Match[str]]]:
    shown = []
    for feature in _index(engine).candidates(place.lower()):
        hit = search_catalogs(feature.code, place) if feature.code else None
        if not hit and is_error and feature.words and may_fit(feature.words, place):
            hit = search_catalogs(catalog_data()["advice"]["refusal"].replace("WORDS", feature.words), place)
        shown += [(feature, hit)] if hit else []
    return shown


def suspected(scene: Scene) -> Iterator[Fix]:
    """For the features that the launch turns on, or has by default, in the catalog's order."""
    fit = Fit(scene, scene.engine)
    for feature in features_of(scene.engine):
        # A release that the log does not show is taken for a recent one.
        current = (one for one in feature.suspect if "<" not in str(one.version) or scene.running.within(one.version))
        if any(fit_fix(when, fit) for when in current):
            yield from _fixes(feature, fit, "suspected")


def _fixes(feature: Feature, fit: Fit, reason: str) -> Iterator[Fix]:
    """Only the first that fits: the others are for other releases and hardware."""
    failure = fit.scene.failure
    is_blameless = failure and failure.cause.category in catalog_data()["advice"]["blameless"]
    if (feature.when.category or not is_blameless) and (blamed := fit_fix(feature.when, fit)):
        lead = catalog_data()["advice"]["leads"][reason].replace("NAME", feature.name)
        for fix in fitted([replace(one, text=f"{lead} {one.text}") for one in feature.fixes], blamed)[:1]:
            yield replace(fix, id=feature.id)
