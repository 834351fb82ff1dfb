"""Version ranges such as `>=0.5,<0.7`, against the versions that engines print."""

import re
from functools import lru_cache

from triage.analysis.catalog import PROFILES
from triage.analysis.rules.model import Remedy, Rule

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


def remedies(rule: Rule, version: str | None) -> list[Remedy]:
    """The rule's fixes, after the upgrade that its `fixed_in` stands for, unless `version` has the mend."""
    if not rule.fixed_in:
        return rule.fixes
    is_preview = re.match(rf"v?{re.escape(rule.fixed_in)}\.?(?:rc|dev)", version or "")  # It may predate the mend.
    if in_range(version, f">={rule.fixed_in}") and not is_preview:
        return rule.fixes
    profile = PROFILES[rule.engines[0]]
    text = f"Upgrade to {profile.title} {rule.fixed_in} or later, which fixed this."
    run = profile.package and f"pip install --upgrade '{profile.package}>={rule.fixed_in}'"
    return [Remedy(id="upgrade", text=text, run=run, status="documented", source=rule.source or ""), *rule.fixes]
