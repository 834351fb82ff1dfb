"""Explain: from the findings of all files to the facts. Knows nothing of rules."""

from triage.analysis.catalog import Meaning, Profile
from triage.analysis.diagnosis import Engine, Event, Location
from triage.analysis.facts import Facts, RunFacts
from triage.analysis.findings import ExtractedFile
from triage.analysis.findings.finding import Finding
from triage.analysis.incident.cause import Verdict, judge
from triage.analysis.incident.engine import choose_engine
from triage.analysis.incident.events import launch_events, to_event
from triage.analysis.incident.fingerprint import fingerprint, says_the_same
from triage.analysis.incident.for_rules import error_of, to_failure, to_statements
from triage.analysis.incident.merge import merge
from triage.analysis.incident.next_steps import next_steps
from triage.analysis.incident.phases import phase_reached
from triage.analysis.incident.runs import RawRun, split_runs
from triage.analysis.incident.setup import Values, choose_launch, collect_values, fill_setup
from triage.analysis.incident.survival import ERRORS

_MAX_RUNS, _MAX_INDEPENDENT = 100, 10
_ROLE_RANKS = ("root_cause", "consequence", "independent", "context", "harmless")


def explain(files: list[ExtractedFile], max_events: int) -> Facts:
    profile = choose_engine(files)
    timeline = merge([file.findings for file in files])
    for finding in timeline:
        if finding.meaning is Meaning.HTTP_UP and not profile.own_ready_line:
            finding.meaning = Meaning.READY
    raw_runs = split_runs(timeline, [(file.name, launch) for file in files for launch in file.launches])
    facts = Facts(runs=[], events=[])
    if len(raw_runs) > _MAX_RUNS:
        facts.notices.append(f"The log holds {len(raw_runs):,} runs; only the last {_MAX_RUNS} are listed.")
    # The machine is the same for all runs, wherever in the text it is described.
    machine = {name: value for name, value in collect_values(timeline, None).items() if _is_of_machine(name)}
    for raw in raw_runs[-_MAX_RUNS:]:
        is_open_ended = raw is raw_runs[-1] and len(files) == 1
        last_order = files[0].records if is_open_ended else max((one.last_order for one in raw.findings), default=0)
        _add_run(facts, raw, judge(raw.findings, last_order=last_order), profile, machine, files[0].name)
    _cap_events(facts, max_events)
    return facts


def _is_of_machine(name: str) -> bool:
    return name.startswith(("gpus.", "environment.", "packages."))


def _add_run(facts: Facts, raw: RawRun, verdict: Verdict, profile: Profile, machine: Values, first_file: str) -> None:
    root, index = verdict.root, len(facts.runs)
    start = Location(raw.findings[0].file, raw.findings[0].record.number) if index else Location(first_file, 1)
    run = RunFacts(verdict.outcome, start, phase_reached(raw.findings, root), Engine(profile.name))
    fill_setup(run, raw, root, profile, machine)
    if raw.is_sequel and facts.runs:
        _inherit_setup(run, facts.runs[-1])
    run.statements = to_statements(raw.findings, verdict)
    findings = _fold_into_root(raw.findings, verdict)
    if root:
        run.failure = to_failure(root, verdict.symptom_only, verdict.explained)
        run.fingerprint = fingerprint(profile.name, error_of(root), run.phase)
    run.next_steps = next_steps(verdict, run.phase, profile)
    events = [(finding, event) for finding in findings if (event := to_event(finding, verdict, index))]
    # A rejected request is no failure, but its known issue is still worth a warning.
    independent = [
        finding
        for finding, event in events
        if (event.role, finding.meaning) == ("harmless", Meaning.REQUEST)
        or (event.role == "independent" and finding.meaning in ERRORS)
    ]
    run.independent = [to_failure(finding, False, []) for finding in independent[-_MAX_INDEPENDENT:]]
    if launched := choose_launch(raw, root):
        facts.events += launch_events(*launched, index)
    facts.events += [event for _, event in events]
    facts.runs.append(run)


def _inherit_setup(run: RunFacts, earlier: RunFacts) -> None:
    run.args, run.origins = earlier.args | run.args, earlier.origins | run.origins
    run.engine.version, run.launch = run.engine.version or earlier.engine.version, run.launch or earlier.launch


def _fold_into_root(findings: list[Finding], verdict: Verdict) -> list[Finding]:
    """The same error on eight ranks, or printed three ways, is one event."""
    root, kept = verdict.root, []
    for finding in findings:
        is_repeat = root and finding is not root and finding.meaning in ERRORS and says_the_same(root, finding)
        if not root or not is_repeat or finding in verdict.explained or (finding.error and finding.error.secondhand):
            kept.append(finding)
        elif finding not in verdict.excuses:
            root.absorb(finding)
    return kept


def _cap_events(facts: Facts, limit: int) -> None:
    if len(facts.events) <= limit:
        return

    def worth(numbered: tuple[int, Event]) -> tuple[int, int]:
        index, event = numbered
        return (0 if event.kind == "args" and event.role == "context" else _ROLE_RANKS.index(event.role)), -index

    kept = sorted(enumerate(facts.events), key=worth)[:limit]
    facts.notices.append(f"Only the {limit:,} most telling of {len(facts.events):,} events are listed.")
    facts.events = [event for _, event in sorted(kept, key=lambda numbered: numbered[0])]
