"""Runs rules' patterns: compiled on first use, on capped text, against a clock."""

import time
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from triage.analysis.catalog.anchors import anchors_of

if TYPE_CHECKING:
    import regex

MAX_TEXT = 4000  # `regex` overshoots its timeout on very long text.
TIMEOUT = 0.25  # CPU seconds for one search.
BUDGET = 1.0  # CPU seconds for all the searches of one pattern in one diagnosis.


@lru_cache(maxsize=8192)
def compiled(pattern: str) -> "regex.Pattern[str]":
    import regex  # Slow to import.

    return regex.compile(pattern)


def search_catalogs(pattern: str, text: str) -> "regex.Match[str] | None":
    """For the catalog's own patterns, which are tried on every frame: reading the clock costs more than they do."""
    text = text[:MAX_TEXT]
    return compiled(pattern).search(text) if any(map(text.lower().__contains__, _anchors(pattern))) else None


@cache
def _anchors(pattern: str) -> list[str]:
    """Most patterns are never needed, and compiling them all would be a third of a small log's time."""
    return [anchor.lower() for anchor in anchors_of(pattern)]


class Searcher:
    """Keeps the accounts of one diagnosis, so that a slow pattern costs its time only once."""

    def __init__(self) -> None:
        self.skipped: set[str] = set()  # Ids of the rules whose patterns timed out.
        self._spent: dict[str, float] = {}

    def search(self, pattern: str, text: str) -> "regex.Match[str] | None":
        """Raises TimeoutError."""
        if self._spent.get(pattern, 0) > BUDGET:
            raise TimeoutError
        expression = compiled(pattern)
        start = time.thread_time()
        try:
            return expression.search(text[:MAX_TEXT], timeout=TIMEOUT)
        finally:
            self._spent[pattern] = self._spent.get(pattern, 0) + time.thread_time() - start
