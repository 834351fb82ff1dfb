"""What the release that one run used has, and what it lacks."""

import re
from typing import Any

from packaging.utils import canonicalize_name
from packaging.version import Version

from triage.analysis.catalog import PROFILES
from triage.analysis.catalog.releases import Section, releases_of
from triage.analysis.facts import RunFacts
from triage.analysis.launch.settings import distributions, settings_for
from triage.analysis.rules.conditions import Scene
from triage.analysis.rules.patterns import Searcher
from triage.analysis.rules.versions import in_range, range_in_words
from triage.formats.brief.releases import likely_releases


class Release:
    """Each `lacks_` method gives the reason, or None where it has the thing or we cannot tell."""

    def __init__(self, run: RunFacts) -> None:
        self.scene = Scene(run, run.failure, Searcher())
        self.engine, self.version = run.engine.name, run.engine.version
        self.settings = settings_for(self.engine)
        self._likely = likely_releases(run.engine, run.args)
        self.title = PROFILES[self.engine].title if self.engine in PROFILES else "the engine"

    def lacks_flag(self, flag: str) -> str | None:
        names = [self.settings.name_of(spelling) for spelling in (flag, flag.replace("--no-", "--", 1))]
        if any(name in self.scene.args and name not in self.scene.launch_args for name in names):
            return None  # The engine printed it itself, as a fork or a nightly may.
        if name := next((name for name in names if name in self.settings.flags), None):
            return self._lacks("flags", name, flag, self.settings.flags[name])
        return f"{self.title} has no flag {flag}" if self.settings.flags else None

    def knows_variable(self, name: str) -> bool:
        is_flag = self.settings.variable_for(name.lower()) == name and name.lower() in self.settings.flags
        return is_flag or name in self.settings.env or name in settings_for("platform").env

    def lacks_variable(self, name: str) -> str | None:
        if name in self.settings.env:
            return self._lacks("variables", name, name, self.settings.env[name])
        is_own = self.settings.env and name.partition("_")[0] == re.sub(r"\W.*", "", self.engine).upper()
        return f"{self.title} has no variable {name}" if is_own and not self.knows_variable(name) else None

    def known_package(self, name: str) -> str | None:
        engines = (profile.package for profile in PROFILES.values() if profile.package)
        known: set[str] = set(map(canonicalize_name, [*distributions().values(), *engines]))
        return next((one for one in (canonicalize_name(name), distributions().get(name)) if one in known), None)

    def knows_versions(self, package: str) -> bool:
        return bool(releases_of(package).versions)

    def lacks_version(self, package: str, version: str) -> str | None:
        """A series such as 0.6 stands for its first release."""
        releases = releases_of(package)
        known = list(map(Version, releases.versions))
        if not known or (wanted := Version(version)) < known[0] or wanted.is_prerelease or wanted in known:
            return None
        if wanted > known[-1]:
            return f"{package} {version} was not released by {releases.date_of(str(known[-1]))}, when {known[-1]} came"
        return f"{package} {version} was never released"

    def has_installed(self, package: str, version: str, *, or_later: bool) -> bool:
        own = canonicalize_name(PROFILES[self.engine].package or "") if self.engine in PROFILES else None
        installed = self.version if package == own else self.scene.run.environment.packages.get(package)
        return bool(in_range(installed, f"{'>=' if or_later else '=='}{version}"))

    def _lacks(self, section: Section, name: str, typed: str, facts: dict[str, Any]) -> str | None:
        releases, versions = self.settings.releases, str(facts.get("versions") or "")
        if self._likely and releases.history(section, name):
            is_lacking = all(releases.at(section, name, release) is None for release in self._likely)
        else:
            is_lacking = bool(versions) and in_range(self.version, versions) is False
        if not is_lacking:
            return None
        which = self.version or f"{self._likely[-1]} (by its dump of arguments)"
        where = f" (it is in {range_in_words(self.engine, versions)})" if versions else ""
        return f"{self.title} {which} has no {typed}{where}"
