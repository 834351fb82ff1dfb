"""Puts the findings of several files on one timeline."""

from bisect import bisect_left

from triage.analysis.findings.finding import Finding
from triage.analysis.lines.times import seconds


def merge(files: list[list[Finding]]) -> list[Finding]:
    """By time, each file's own order kept. Files without any time follow the others."""
    if len(files) == 1:
        return files[0]
    keyed: list[tuple[tuple[float, int, float], Finding, tuple[float, int, float]]] = []
    for index, findings in enumerate(files):
        clock = next((seconds(finding.time) for finding in findings if finding.time), float("inf"))
        for finding in findings:
            clock = max(clock, seconds(finding.time)) if finding.time else clock
            last = max(clock, seconds(finding.last_time)) if finding.last_time else clock
            keyed.append(((clock, index, finding.order), finding, (last, index, finding.last_order)))
    places = sorted({key for first, _, last in keyed for key in (first, last)})
    for first_key, finding, last_key in keyed:
        finding.order, finding.last_order = bisect_left(places, first_key), bisect_left(places, last_key)
    return sorted((finding for _, finding, _ in keyed), key=lambda finding: finding.order)
