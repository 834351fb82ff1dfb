"""Keeps one file's findings in bounded memory: repeats fold, and a flood loses its middle, never its end."""

from collections import OrderedDict
from collections.abc import Hashable

from triage.analysis.catalog import Meaning
from triage.analysis.diagnosis import EngineName
from triage.analysis.findings.finding import Finding

_BOUNDARIES = (Meaning.START, Meaning.BOOT, Meaning.READY, Meaning.HTTP_UP, Meaning.STOP)
_MINOR = (Meaning.WARNING, Meaning.HARMLESS, Meaning.LOGGED, Meaning.REQUEST, Meaning.SUSPECT)
_WITHOUT_DIGITS = str.maketrans("", "", "0123456789")


class _Shelf:
    """Keeps the first and the latest findings."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.first: dict[Hashable, Finding] = {}
        self.latest: OrderedDict[Hashable, Finding] = OrderedDict()
        self.dropped = 0

    def add(self, key: Hashable, finding: Finding) -> None:
        if earlier := self.first.get(key) or self.latest.get(key):
            earlier.absorb(finding)
        elif len(self.first) < self.size // 4:
            self.first[key] = finding
        else:
            self.latest[key] = finding
            if len(self.first) + len(self.latest) > self.size:
                self.dropped += self.latest.popitem(last=False)[1].count


class Collector:
    def __init__(self, size: int) -> None:
        # Apart, so that a flood of warnings cannot push out the crash.
        self._major, self._minor = _Shelf(size), _Shelf(size)
        # Nothing folds across a start, a readiness line or a stop: the same error means something else after it.
        self.stretch = 0
        self._last_boundary: Meaning | None = None
        self._has_errors = self._has_death = False
        self.named_engines: set[EngineName] = set()
        self.hinted_engines: set[EngineName] = set()
        self.engines: set[EngineName] = set()

    @property
    def dropped(self) -> int:
        return self._major.dropped + self._minor.dropped

    def begin(self, meaning: Meaning) -> int:
        """Called in the order of the lines, while `add` comes once a finding is complete. Gives its stretch."""
        is_repeat = meaning is self._last_boundary and meaning is not Meaning.START and not self._has_errors
        if meaning in _BOUNDARIES and not is_repeat:
            self.stretch += 1
            self._last_boundary, self._has_errors, self._has_death = meaning, False, False
        elif meaning in (Meaning.WRAPPER, Meaning.EXIT, Meaning.CAUSE):
            self._has_errors = True
            self._has_death |= meaning is not Meaning.CAUSE
        return self.stretch

    def add(self, finding: Finding, stretch: int) -> None:
        shelf = self._minor if finding.meaning in _MINOR else self._major
        shelf.add((stretch, finding.meaning, self._identity(finding)), finding)

    def _identity(self, finding: Finding) -> Hashable:
        if finding.meaning in (Meaning.SERVED, Meaning.REJECTED, Meaning.ALIVE):
            return self._has_death
        if finding.error:
            if finding.meaning in (Meaning.HARMLESS, Meaning.REQUEST) and finding.error.sign:
                return finding.error.sign
            words = finding.text[:300] + finding.error.gist[:300]
            innermost = finding.frames[-1].function if finding.frames else None
            is_exit = finding.error.sign is not None and finding.error.sign.meaning is Meaning.EXIT
            return words if is_exit and finding.error.gist.startswith("SIG") else words.translate(
                _WITHOUT_DIGITS
            ), innermost
        if finding.meaning is Meaning.PHASE:
            return finding.phase or finding.sign, finding.record.process
        if finding.meaning is Meaning.SETTING and any(not name.startswith("backend.") for name in finding.values):
            return finding.record.text
        return finding.sign, finding.record.text[:200].translate(_WITHOUT_DIGITS) if finding.values else None

    def findings(self) -> list[Finding]:
        shelves = (self._major.first, self._major.latest, self._minor.first, self._minor.latest)
        return sorted((finding for shelf in shelves for finding in shelf.values()), key=lambda finding: finding.order)
