"""Hides who and where. Secrets were removed before the log was stored."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from ahocorasick_rs import AhoCorasick

from triage.formats import prompts
from triage.formats.steps import Step, Steps
from triage.sharing import addresses
from triage.sharing.names import HOST, STEPS_AFTER_ADDRESSES, STEPS_BEFORE_ADDRESSES
from triage.sharing.paths import path_step
from triage.sharing.vocabulary import MARKERS

HIDDEN = "[hidden]"
LONGEST_LINE_BYTES = 2**20  # The rest is left out of a stream: without its start, nobody could tell what it is.
SHORTEST_PART_OF_A_WORD = 4

# What is left of a word that a length limit has cut may be the start or the end of a name or an address.
_CUT_WORD = Step(("…",), re.compile(r"(?<![\w.@:%+-])[\w.@:%+-]+…|…[\w.@:%+-]+"), "…")
_WORD_START = re.compile(r"(?<![^\W\d_])|(?<=\\[nrt])|(?<=%\d[a-f])|(?<=\dm)")  # Also after an escape.
_MARKER = re.compile(rf"\[(?:{'|'.join(MARKERS)})\]")


class Mask:
    """`names` were learnt from the whole report, and a member chose the `words`.

    The paths and hosts in `rule_text`, which is a shipped rule's, stay; so do the folders of the `models`.
    """

    def __init__(
        self, names: Mapping[str, str], words: Collection[str] = (), rule_text: str = "", models: Collection[str] = ()
    ) -> None:
        self._names = list(names.items())
        self._finder = AhoCorasick(list(names))
        spaced = (r"\s+".join(map(re.escape, word.split())) for word in sorted(words, key=len, reverse=True))
        self._words = re.compile(f"(?i)(?P<marker>{_MARKER.pattern})|{'|'.join(spaced)}") if words else None
        named = [*STEPS_BEFORE_ADDRESSES, *addresses.STEPS, *STEPS_AFTER_ADDRESSES]
        self._steps = Steps([_CUT_WORD, *prompts.STEPS, *(_sparing(step, rule_text) for step in named)])
        self._paths = path_step(rule_text, models)

    def __call__(self, text: str) -> str:
        return self.without_words("\n".join(map(self._line, text.split("\n"))))

    def without_words(self, text: str) -> str:
        return self._words.sub(lambda hit: hit["marker"] or HIDDEN, text) if self._words else text

    def stream(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        begun = b""
        for chunk in chunks:
            *lines, begun = (begun + chunk).split(b"\n")
            begun = begun[: LONGEST_LINE_BYTES + 1]
            yield self("".join(f"{_shortened(line)}\n" for line in lines)).encode()
        yield self(_shortened(begun)).encode()

    def _line(self, line: str) -> str:
        for step in self._steps.for_line(line):
            line = step.pattern.sub(step.replacement, line)
        line = self._without_names(line)
        if any(map(line.lower().__contains__, self._paths.hints)):
            line = self._paths.pattern.sub(self._paths.replacement, line)
        return line

    def _without_names(self, line: str) -> str:
        if not self._names:
            return line
        lower = line.replace("İ", "I").encode(errors="replace").decode().lower()  # Of the same length.
        hits = self._finder.find_matches_as_indexes(lower, overlapping=True)
        pieces, position = [], 0
        for index, start, end in sorted(hits, key=lambda hit: (hit[1], -hit[2])):
            marker = self._names[index][1]
            if start >= position and _stands_as_name(lower, start, end, marker):
                pieces += [line[position:start], marker]
                position = end
        return "".join([*pieces, line[position:]])


def _stands_as_name(line: str, start: int, end: int, marker: str) -> bool:
    before, after = line[start - 1 : start], line[end : end + 1]
    is_ascii = line[start:end].isascii()  # Other scripts may set no space between words.
    if (is_ascii and (not _WORD_START.match(line, start) or after.isalpha())) or _MARKER.match(line, max(0, start - 1)):
        return False
    if marker == HOST or end - start >= SHORTEST_PART_OF_A_WORD or before in ("/", "\\") or not is_ascii:
        return True
    # Someone called Max must not break --max-model-len or max_tokens, but /data/max_runs is theirs.
    return after != "_" and not re.search(r"(?<![\w-])--[\w-]*$", line[max(0, start - 60) : start])


def _sparing(step: Step, rule_text: str) -> Step:
    def replace(hit: re.Match[str]) -> str:
        if hit[0] in rule_text:
            return hit[0]
        return step.replacement if isinstance(step.replacement, str) else step.replacement(hit)

    return Step(step.hints, step.pattern, replace, gate=step.gate) if rule_text else step


def _shortened(line: bytes) -> str:
    return line[:LONGEST_LINE_BYTES].decode(errors="ignore") + "…" * (len(line) > LONGEST_LINE_BYTES)
