"""Carriers that put a prefix on each line. The engines' own prefixes are not among them."""

import re
from functools import cache

_ISO = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:[.,]\d{1,9})?"
_OFFSET = r"[+-]\d\d:?\d\d"
_TIME = rf"(?P<time>{_ISO}(?:Z|{_OFFSET}))"
_PROGRAM = r"(?P<source>[\w.@/()-]{1,100})"
_HASH = "[b-df-hj-np-tv-xz24-9]"
_END = r"(?: |$)"
# TGI and other users of Rust's `tracing` start with a stamp of their own: a level and a target follow it.
TRACING = r"[\d:T-]{19}(?:\.\d{1,6})?Z\s+(?:INFO|WARN|ERROR|DEBUG|TRACE)\s+[A-Za-z_][\w.-]*[:{]"
_NOT_LEVEL = r"(?!(?:INFO|WARN|WARNING|ERROR|DEBUG|CRITICAL|TRACE|SUCCESS) )"

# Tried in order. `time` and `source` go to the line; `partial` marks a piece that the next one of `stream` continues.
PREFIXES = {
    "export": rf"\[export (?P<time>{_ISO}Z?)? (?P<source>[\w./-]+)?\]{_END}",  # Written by `exports`.
    "cri": rf"{_TIME} (?P<stream>stdout|stderr) (?:(?P<partial>P)|F){_END}",
    "gitlab": rf"{_TIME} [0-9a-f]{{2}}[OE](?:[ +]|$)",
    "gitlab_section": r"section_(?:start|end):\d+:[\w.-]+(?:\[[\w=,]*\])?\r?",
    "journal_iso": rf"{_TIME} {_NOT_LEVEL}[\w.-]+ {_PROGRAM}\[\d+\]:{_END}",
    "journal_iso_kernel": rf"(?P<time>{_ISO}{_OFFSET}) [\w.-]+ (?P<source>kernel):{_END}",
    "journal_full": rf"\w{{3}} (?P<time>[\d-]{{10}} [\d:]{{8}}) [\w+-]+ [\w.-]+ {_PROGRAM}(?:\[\d+\])?:{_END}",
    "journal_monotonic": rf"\[ *\d+\.\d{{6}}\] [\w.-]+ (?=kernel:|\S+\[\d+\]:){_PROGRAM}(?:\[\d+\])?:{_END}",
    "syslog": rf"(?!INFO|WARN)\w{{2,4}}\.? +\d\d? \d\d:\d\d:\d\d(?:\.\d+)? [\w.-]+ {_PROGRAM}(?:\[\d+\])?:{_END}",
    "stamp": rf"{_TIME}(?:[ \t]|$)",  # kubectl and docker --timestamps, GitHub Actions
    "github_cli": rf"(?=[^\t]{{1,120}}+\t)[^\t]++\t[^\t]{{1,200}}+\t\ufeff?(?P<time>[\d:T-]{{19}}\.\d{{7}}Z){_END}",
    "github_mark": r"##\[(?:error|warning|notice|debug|group|endgroup|command|section)\]",
    "jenkins": rf"\[(?P<time>{_ISO}Z)\]{_END}",  # Buildkite's downloads too
    "jenkins_clock": r"\d\d:\d\d:\d\d(?:  |\s*$)",
    "buildkite": r"_bk;t=\d{13}\x07?",
    "buildkit": rf"#\d{{1,3}} \d+\.\d{{1,3}}{_END}",
    "kubectl": rf"\[pod/(?P<source>[\w.-]+/[\w.-]+)\]{_END}",
    # stern, where the pod's name ends in the hashes of a Deployment; `exports` tells the others by the whole file.
    "stern": rf"(?P<source>[a-z][a-z\d-]{{0,60}}-{_HASH}{{8,10}}-{_HASH}{{5}}) [a-z][a-z\d-]*+{_END}",
    "compose": rf"{_NOT_LEVEL}(?P<source>(?:\d[\d_.-]*+)?[A-Za-z][\w.@-]{{0,200}}+) ++\|{_END}",
    "mpirun": r"\[[\w@-]+,(?P<task>\d+)\]<std(?:out|err)>:",
    "srun": rf"(?=[ \d]{{1,3}}:|\d{{4}}:) *(?P<task>\d+):{_END}",
    "quote": rf">{{1,2}}{_END}",
}


@cache
def pattern_of(carrier: str) -> re.Pattern[str]:
    return re.compile(PREFIXES[carrier])


def any_of(patterns: dict[str, str]) -> re.Pattern[str]:
    """One pattern for all; a match's `lastgroup` names the first that fits."""
    unnamed = {name: re.sub(r"\(\?P<\w+>", "(?:", pattern) for name, pattern in patterns.items()}
    return re.compile("|".join(f"(?:{pattern})(?P<{name}>)" for name, pattern in unnamed.items()))
