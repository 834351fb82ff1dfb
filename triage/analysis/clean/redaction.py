"""Replaces secrets in a stream. Native code finds the few places worth a look; Python sees only those."""

from collections.abc import Callable, Sequence
from functools import cache
from operator import itemgetter

from ahocorasick_rs import BytesAhoCorasick, Implementation, MatchKind

from triage.analysis.clean import named_secrets, seams, secret_shapes
from triage.analysis.clean.allowance import Allowance
from triage.analysis.clean.chunks import Chunks, cut_before
from triage.analysis.clean.secret_values import MARKER, Detector, Secret
from triage.analysis.text import count_line_ends

# The end of a chunk waits for the next one, so that a detector always sees this far ahead, and a little behind.
_AHEAD_BYTES = 48 * 1024
_BEHIND_BYTES = 2048
_HITS_BETWEEN_CHECKS = 256


def redact_text(text: str, known: set[bytes] | None = None) -> str:
    """For short text that does not come from a log: a label, a name, a note."""
    data = text.encode(errors="replace")
    secrets, known = _find(data, len(data), lambda: None), set() if known is None else known
    _learn(known, data, secrets)
    data = _replace(data, secrets)
    for value in sorted(known, key=len, reverse=True):
        data = data.replace(value, MARKER)
    return data.decode(errors="replace")


def _learn(known: set[bytes], data: bytes, secrets: list[Secret]) -> None:
    if len(known) < 10_000:
        known.update(data[start:end] for start, end, _ in secrets if end - start >= 8)


def redact_chunks(
    chunks: Chunks, record: Callable[[str, int], None], allowance: Allowance, known: set[bytes]
) -> Chunks:
    """`record` is told the kind and the line of each secret. No line end is added or removed."""
    held, line = b"", 1
    for chunk in chunks:
        held += chunk
        if len(held) > 4 * _AHEAD_BYTES:
            cut = cut_before(held, len(held) - _AHEAD_BYTES)
            with allowance.spent_on(cut):
                secrets = _find(held, cut + _BEHIND_BYTES, allowance.check)
            _learn(known, held, secrets)
            _report(held, secrets, line, record)
            line += count_line_ends(held[:cut])
            for secret in secrets:
                if secret.start < cut < secret.end:
                    cut = secret.end
            cut += sum(len(MARKER) - (secret.end - secret.start) for secret in secrets if secret.end <= cut)
            held = _replace(held, secrets)
            yield held[:cut]
            held = held[cut:]
    if held:
        with allowance.spent_on(len(held)):
            secrets = _find(held, len(held), allowance.check)
        _learn(known, held, secrets)
        _report(held, secrets, line, record)
        yield _replace(held, secrets)


@cache
def _filter() -> tuple[BytesAhoCorasick, list[Detector | None], list[seams.Finder | None]]:
    """The automaton, and for each literal its detector and the finder of the seams that it suggests."""
    detectors: dict[bytes, Detector | None] = {**named_secrets.DETECTORS, **secret_shapes.DETECTORS}
    detectors |= dict.fromkeys((*named_secrets.ROUTINE, *seams.SIGNS))
    automaton = BytesAhoCorasick(list(detectors), MatchKind.LeftmostLongest, Implementation.DFA)
    return automaton, list(detectors.values()), list(map(seams.finder_for, detectors))


def _find(
    data: bytes, limit: int, check: Callable[[], None], finders: Sequence[seams.Finder] = seams.FINDERS
) -> list[Secret]:
    """The secrets whose literal is before `limit`, in order and without overlaps."""
    automaton, detectors, finder_of = _filter()
    hits = automaton.find_matches_as_indexes(memoryview(data.lower())[:limit])
    present = set(map(itemgetter(0), hits))
    suggested = {finder_of[index] for index in present}
    for index, finder in enumerate(finders):
        if finder in suggested and (spans := finder(data)):
            closed = seams.Closed(data, spans)
            secrets = _find(closed.text, closed.position_of(limit), check, finders[index + 1 :])
            return [piece for secret in secrets for piece in closed.pieces_of(secret)]
    if not any(detectors[index] for index in present):
        return []
    found, covered = [], range(0)
    for count, (index, start, end) in enumerate([hit for hit in hits if detectors[hit[0]]]):
        if count % _HITS_BETWEEN_CHECKS == 0:
            check()
        if (detector := detectors[index]) and start not in covered:
            for secret in detector(data, start, end):
                covered = range(secret.start + 1, secret.end)
                found.append(secret)
    return _merged(found)


def _merged(found: list[Secret]) -> list[Secret]:
    merged: list[Secret] = []
    # Of two finds of the same text, the later one knows its shape, and names it better.
    found.reverse()
    for secret in sorted(found, key=lambda secret: (secret.start, -secret.end)):
        if merged and secret.start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(secret.end, merged[-1].end))
        else:
            merged.append(secret)
    return merged


def _report(data: bytes, secrets: list[Secret], line: int, record: Callable[[str, int], None]) -> None:
    position = 0
    for secret in secrets:
        line += data.count(b"\n", position, secret.start)
        position = secret.start
        record(secret.kind, line)


def _replace(data: bytes, secrets: list[Secret]) -> bytes:
    kept, position = [], 0
    for secret in secrets:
        kept.append(data[position : secret.start])
        position = secret.end
    return MARKER.join([*kept, data[position:]]) if kept else data
