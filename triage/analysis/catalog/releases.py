"""What each published release of an engine has, from the tables that `make releases` writes to fixtures/releases."""

import json
import re
from collections.abc import Iterable
from datetime import date
from functools import cache, cached_property
from itertools import accumulate, compress
from typing import Any, Literal

from msgspec import Struct

from triage.resources import resource_dir

WHOLE_DUMP = 40  # Names of arguments. Fewer say little of the release that printed them.
Section = Literal["flags", "fields", "successors", "variables", "architectures", "pins"]


class Releases(Struct, dict=True):
    """Empty for an engine without a table. Flags go by their snake_case names. None always means "not known"."""

    table: dict[str, dict[str, Any]]

    @cached_property
    def versions(self) -> dict[str, int]:
        """Oldest first, each with its place."""
        return {version: place for place, version in enumerate(self.table.get("dates", ()))}

    @property
    def newest(self) -> str | None:
        return next(reversed(self.versions), None)

    def release_of(self, version: str | None) -> str | None:
        """The table's name for a version as it is printed or typed. A candidate or a nightly counts as its release."""
        if version in self.versions:
            return version
        found = re.match(r"v?(\d+\.\d+(?:\.\d+)*)(\.post\d+)?", version or "")
        names = (found[1] + (found[2] or ""), found[1], f"{found[1]}.0") if found else ()
        return next((name for name in names if name in self.versions), None)

    def date_of(self, version: str) -> date | None:
        """None unless exactly this version was released."""
        day = self.table.get("dates", {}).get(version.removeprefix("v"))
        return date.fromisoformat(day) if day else None

    def has_flag(self, name: str, version: str | None) -> bool | None:
        return self.at("flags", name, version) is not None if self.release_of(version) else None

    def default(self, name: str, version: str | None) -> Any:
        return (self.at("flags", name, version) or {}).get("default")

    def history(self, section: Section, name: str) -> dict[str, Any]:
        """The releases in which the value changed, oldest first. From one whose value is None, the name is gone."""
        return dict(self.table.get(section, {}).get(name, ()))

    def at(self, section: Section, name: str, version: str | None) -> Any:
        place = self.versions.get(self.release_of(version) or "", -1)
        earlier = [value for since, value in self.history(section, name).items() if self.versions[since] <= place]
        return earlier[-1] if earlier else None

    def by_release(self, section: Section, name: str) -> dict[str, Any]:
        changes, value = self.history(section, name), None
        return {release: (value := changes.get(release, value)) for release in self.versions}

    def range_of(self, section: Section, name: str) -> str:
        """From the first release with this name to the last, as `>=0.5.1,<0.7.0`. Empty for all releases."""
        history = list(self.history(section, name).items())
        clauses = [f">={history[0][0]}"] if self.versions[history[0][0]] else []
        return ",".join([*clauses, f"<{history[-1][0]}"] if history[-1][1] is None else clauses)

    def ever(self, section: Section) -> dict[str, dict[str, Any]]:
        """Each name of any release, with its latest facts, all of its aliases and its `versions`."""
        found = {}
        for name, history in self.table.get(section, {}).items():
            had = [facts for facts in history.values() if isinstance(facts, dict)] or [{}]
            aliases = [alias for facts in had for alias in facts.get("aliases", ())]
            found[name] = had[-1] | {"aliases": aliases, "versions": self.range_of(section, name)}
        return found

    def dumping(self, names: Iterable[str]) -> list[str]:
        """The releases that may have printed a dump of arguments with these names."""
        held = [0] * len(self.versions)
        for history in (self.history("fields", name) for name in names):
            for since, value in history.items():
                held[self.versions[since]] += 1 if value else -1
        counts = [*accumulate(held)]
        return [*compress(self.versions, map(max(counts, default=0).__eq__, counts))]


@cache
def releases_of(engine: str) -> Releases:
    path = resource_dir("fixtures", "releases", f"{engine}.json")
    return Releases(json.loads(path.read_bytes()) if path.is_file() else {})
