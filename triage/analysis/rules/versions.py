"""Version ranges such as `>=0.5,<0.7`, against the versions that engines print."""

import re
from functools import lru_cache

from triage.analysis.catalog import PROFILES

_CLAUSE = re.compile(r"\s*(>=|<=|==|!=|>|<)\s*b?(\d+(?:\.\d+)*(?:\.post\d+|rc\d+|\.\*)?)\s*")
_VERSION = re.compile(r"[vb]?(\d{1,9}(?:\.\d{1,9})*)(\.post\d{1,9})?")
_WORDS = {">=": "{} and later", ">": "after {}", "<": "before {}", "<=": "up to {}", "==": "{}", "!=": "except {}"}


def is_range(text: str) -> bool:
    return all(_CLAUSE.fullmatch(clause) and ("*" not in clause or "=" in clause.strip()[0:1] or "!" in clause)
               for clause in text.split(","))  # fmt: skip


@lru_cache(maxsize=1024)
def in_range(version: str | None, versions: str) -> bool | None:
    """None when the version is unknown. A release candidate or a nightly build counts as its release."""
    found = _VERSION.match(version or "")
    # A source build without tags calls itself 0.1.dev1234 or 0.0.0, whatever its age.
    if not found or re.match(r"0\.1\.dev|0\.0\.0", version or ""):
        return None
    from packaging.specifiers import SpecifierSet  # Slow to import.

    clauses = ",".join(operator + bound for operator, bound in _CLAUSE.findall(versions))
    return SpecifierSet(clauses).contains(found[1] + (found[2] or ""), prereleases=True)


def range_in_words(engine: str, versions: str) -> str:
    """`vLLM 0.6 and later`."""
    clauses = _CLAUSE.findall(versions)
    words = _WORDS | {">=": "from {}"} if len(clauses) > 1 else _WORDS
    bounds = ", ".join(words[operator].format(bound) for operator, bound in clauses)
    return f"{PROFILES[engine].title if engine in PROFILES else 'versions'} {bounds}"
