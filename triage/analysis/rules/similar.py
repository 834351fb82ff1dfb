"""What to offer when no specific rule fits: known issues with nearly the same words, and a search of the tracker."""

import re
from collections.abc import Iterable
from urllib.parse import quote_plus

from triage.analysis.catalog import profile_of
from triage.analysis.rules.index import Entry, plain_words

_NEAR = 0.7  # The share of words in common, in order.
_FEWEST_WORDS = 5  # In common. "No module named X" says nothing of "No module named Y".
_SEARCH_WORDS = 12


def nearest(entries: Iterable[Entry], error: str, engine: str) -> list[str]:
    """Ids of the specific rules with an example worded nearly like this error, nearest first."""
    words = plain_words(error).split()
    if len(words) < _FEWEST_WORDS:
        return []
    scores: dict[str, float] = {}
    shared = set(words).intersection
    own = [entry for entry in entries if entry.sayings and entry.may_be_for(engine)]
    for entry, saying in [(one, each) for one in own for each in one.sayings if len(shared(each)) >= _FEWEST_WORDS]:
        from rapidfuzz.distance import Indel  # Most diagnoses are spared the import.

        scores[entry.id] = max(scores.get(entry.id, 0), Indel.normalized_similarity(words, saying))
    return sorted((rule_id for rule_id, score in scores.items() if score >= _NEAR), key=lambda each: -scores[each])


def tracker_search_url(engine: str, stable_text: str) -> str:
    """A search of the engine's issues, or of all GitHub's, for the words that other reports of the error share."""
    # A colon would make a qualifier of the search, and N stands for a number.
    words = re.findall(r"(?<![<\w])\w(?:[\w.'-]*\w)?", stable_text)
    real = [word for word in words if not re.fullmatch(r"AND|OR|NOT|N(?:[x.-]\w+)*|\d{4,}", word)]
    query = " ".join(real[:_SEARCH_WORDS])[:200] or "error"
    if repository := profile_of(engine).repository:
        return f"https://github.com/{repository}/issues?q={quote_plus(f'is:issue {query}')}"
    return f"https://github.com/search?type=issues&q={quote_plus(query)}"
