"""Extract: from one cleaned file to its findings. Knows nothing of which one matters."""

from dataclasses import dataclass
from itertools import chain

from triage.analysis.diagnosis import EngineName
from triage.analysis.facts import Launch
from triage.analysis.findings.collector import Collector
from triage.analysis.findings.extractor import Extractor
from triage.analysis.findings.finding import Finding
from triage.analysis.findings.launch_lines import LaunchLines
from triage.analysis.findings.scan import FULLY_READ_BYTES, Scanner
from triage.analysis.launch import find_launches
from triage.analysis.limits import Limits
from triage.analysis.lines import read_records
from triage.analysis.lines.prefixes import PrefixReader
from triage.analysis.text import LogFile


@dataclass
class ExtractedFile:
    name: str
    findings: list[Finding]
    launches: list[Launch]
    engines: set[EngineName]  # By their own lines and frames.
    named_engines: set[EngineName]  # By the names of containers and processes.
    hinted_engines: set[EngineName]  # By a word anywhere.
    records: int
    notices: list[str]


def extract(file: LogFile, limits: Limits) -> ExtractedFile:
    chunks, head = iter(file.chunks), b""
    while len(head) <= FULLY_READ_BYTES and (chunk := next(chunks, None)) is not None:
        head += chunk
    is_small = len(head) <= FULLY_READ_BYTES
    scanner, collector, launch_lines = Scanner(limits.parsed_line_chars), Collector(limits.events * 2), LaunchLines()
    extractor = Extractor(file.name, collector)
    lines = scanner.whole(head) if is_small else scanner.skim(chain([head], chunks))
    for record in read_records(lines, PrefixReader(), whole=is_small):
        extractor.feed(record)
        launch_lines.feed(record)
    extractor.close()
    findings = collector.findings()
    for finding in findings:
        finding.count += scanner.repeats[finding.at.line]
    notices = []
    if dropped := collector.dropped + scanner.left_out:
        notices.append(f"{file.name} has so many events that {dropped:,} from its middle are left out.")
    if scanner.shortened:
        notices.append(
            f"Of very long lines in {file.name}, only parts were analysed: {limits.describe('parsed_line_chars')}."
        )
    launches = find_launches(launch_lines.lines())
    return ExtractedFile(
        file.name,
        findings,
        launches,
        collector.engines,
        collector.named_engines,
        collector.hinted_engines,
        extractor.position,
        notices,
    )
