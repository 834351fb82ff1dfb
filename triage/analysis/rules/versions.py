"""Version ranges such as `>=0.5,<0.7`, against the versions that engines print."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache

from msgspec import Struct

from triage.analysis.catalog import PROFILES, profile_of
from triage.analysis.catalog.releases import WHOLE_DUMP, Releases, releases_of
from triage.analysis.diagnosis import EngineName
from triage.analysis.facts import RunFacts
from triage.analysis.rules.model import Remedy, Rule
from triage.analysis.tables import RULES


def is_range(text: str) -> bool:
    clauses = map(RULES.CLAUSE.fullmatch, text.split(","))
    return all(found and ("*" not in found[2] or found[1] in ("==", "!=")) for found in clauses)


@lru_cache(maxsize=1024)
def in_range(version: str | None, versions: str) -> bool | None:
    """None when the version is unknown. A release candidate or a nightly build counts as its release."""
    if not (found := RULES.VERSION.match(version or "")):
        return None
    from packaging.specifiers import SpecifierSet  # Slow to import.

    clauses = ",".join(operator + bound for operator, bound in RULES.CLAUSE.findall(versions))
    return SpecifierSet(clauses).contains(found[1], prereleases=True)


def range_in_words(engine: str, versions: str) -> str:
    """`vLLM 0.6 and later`."""
    clauses = RULES.CLAUSE.findall(versions)
    words = RULES["bounds"] | ({">=": "from {}"} if len(clauses) > 1 else {})
    bounds = ", ".join(words[operator].format(bound) for operator, bound in clauses)
    return f"{PROFILES[engine].title if engine in PROFILES else 'versions'} {bounds}"


@lru_cache(maxsize=64)
def _dumping(engine: EngineName, names: frozenset[str]) -> list[str]:
    return releases_of(engine).dumping(names)


class Running(Struct, dict=True):
    """The release that a run used, as far as its version, or else the names in its dump of arguments, tell."""

    run: RunFacts

    @property
    def releases(self) -> Releases:
        return releases_of(self.run.engine.name)

    @cached_property
    def candidates(self) -> list[str]:
        """Oldest first. A build between two releases is like either; of one after the newest, nothing is known."""
        version, known = self.run.engine.version, list(self.releases.versions)
        if not known or in_range(version, ">=0") is None:
            # Only a whole dump: one flag that a user typed may be the very one that the release refuses.
            return _dumping(self.run.engine.name, frozenset(self.run.args if len(self.run.args) >= WHOLE_DUMP else ()))
        if (release := self.releases.release_of(version)) and not re.search("rc|dev", version or ""):
            return [release]
        place = sum(bool(in_range(version, f">{each}")) for each in known)
        return known[place - 1 : place + 1] if 0 < place < len(known) else []

    @property
    def span(self) -> str:
        return " to ".join(dict.fromkeys(self.candidates[:1] + self.candidates[-1:]))

    @property
    def words(self) -> str:
        """The end of a sentence about another release."""
        if in_range(self.run.engine.version, ">=0"):
            return f"; you run {self.run.engine.version}"
        return f"; your arguments are those of {self.span}" if self._is_bounded else ""

    @property
    def _is_bounded(self) -> bool:
        return 0 < len(self.candidates) < len(self.releases.versions)

    def within(self, versions: str | None) -> bool | None:
        """None when the log does not tell."""
        if not versions:
            return True
        if (verdict := in_range(self.run.engine.version, versions)) is not None or not self._is_bounded:
            return verdict
        verdicts = {in_range(each, versions) for each in self.candidates}
        return verdicts.pop() if len(verdicts) == 1 else None

    def age(self) -> Iterator[str]:
        """Of a release that failed. Counted to the newest release, not to today, so that a log has one diagnosis."""
        if self.run.outcome != "failed" or not self._is_bounded:
            return
        title, last, newest = profile_of(self.run.engine.name).title, self.candidates[-1], self.releases.newest or ""
        if not in_range(self.run.engine.version, ">=0"):
            yield f"The log shows no version, but its arguments are those of {title} {self.span}."
        then, now = self.releases.date_of(last), self.releases.date_of(newest)
        if then and now and (months := round((now - then).days / 30.4)) > 1:
            yield f"{title} {last} came out on {then}, {months} months before {newest}, the newest release known here."


def upgrade_to(engine: EngineName, release: str, text: str, running: Running | None) -> Remedy:
    package = profile_of(engine).package
    run = package and f"pip install --upgrade '{package}>={release}'"
    if running and running.run.launch and running.run.launch.image:
        text, run = f"{text} Use an image that has it.", None
    return Remedy(id="upgrade-release", text=text, run=run, status="documented", source=source_of(engine, release))


def source_of(engine: EngineName, release: str) -> str:
    tag = f"v{release}" if release[0].isdigit() else release
    return f"https://github.com/{profile_of(engine).repository}/tree/{tag}"


def remedies(rule: Rule, running: Running | None) -> list[Remedy]:
    """The rule's fixes, after the upgrade that its `fixed_in` stands for, unless the release has the mend."""
    if not rule.fixed_in:
        return rule.fixes
    is_preview = running and re.match(rf"v?{re.escape(rule.fixed_in)}\.?(?:rc|dev)", running.run.engine.version or "")
    if running and running.within(f">={rule.fixed_in}") and not is_preview:  # A preview may predate the mend.
        return rule.fixes
    text = f"Upgrade to {profile_of(rule.engines[0]).title} {rule.fixed_in} or later, which fixed this."
    upgrade = upgrade_to(rule.engines[0], rule.fixed_in, text, running)
    return [replace(upgrade, id="upgrade", source=rule.source or ""), *rule.fixes]
