"""Patterns that run only on the lines that hold one of their plain words, which native code finds."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from ahocorasick_rs import BytesAhoCorasick, Implementation

Replacement = str | Callable[[re.Match[str]], str]

SLASH = r"(?:[/\\]{1,8}|%2[Ff]|%5[Cc])"  # Also as JSON, a repr or a URL spells it.


@dataclass(frozen=True)
class Step:
    hints: tuple[str, ...]  # In lower case.
    pattern: re.Pattern[str]
    replacement: Replacement
    # For hints that most lines hold: a pattern that begins with plain text, and so scans many times faster.
    gate: re.Pattern[str] | None = field(default=None, kw_only=True)


class Steps:
    def __init__(self, steps: Sequence[Step]) -> None:
        self._steps = steps
        self._step_of = [index for index, step in enumerate(steps) for _ in step.hints]
        hints = [hint.encode() for step in steps for hint in step.hints]
        self._automaton = BytesAhoCorasick(hints, implementation=Implementation.DFA)

    def for_line(self, line: str) -> list[Step]:
        hits = self._automaton.find_matches_as_indexes(line.encode(errors="replace").lower(), overlapping=True)
        steps = (self._steps[index] for index in sorted({self._step_of[hit[0]] for hit in hits}))
        return [step for step in steps if not step.gate or step.gate.search(line)]

    def lines_in(self, data: bytes) -> Iterator[bytes]:
        """Those that some step may apply to."""
        end = 0
        for _, position, _ in self._automaton.find_matches_as_indexes(data.lower()):
            if position >= end:
                start, end = data.rfind(b"\n", 0, position) + 1, data.find(b"\n", position) + 1 or len(data)
                yield data[start:end].rstrip(b"\r\n")
