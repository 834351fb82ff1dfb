"""A worker's job: bring stored reports up to new rules, from their facts, or to a new parser, from their logs.

It never notifies, regresses an issue or counts a report twice.
"""

import logging
from dataclasses import dataclass
from datetime import timedelta

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Q, QuerySet

from triage.analysis.diagnosis import Diagnosis
from triage.analysis.errors import UnreadableLog
from triage.analysis.facts import Facts
from triage.analysis.rules import RuleBase, diagnose
from triage.analysis.stages import PARSER_VERSION
from triage.issues.actions import merge
from triage.issues.grouping import recount, regroup
from triage.issues.models import Fingerprint, Issue
from triage.knowledge.feedback import uphold_dispute
from triage.knowledge.models import CatchUp
from triage.knowledge.rulebase import runnable_rules
from triage.pipeline import slices
from triage.pipeline.analyze import facts_from_log
from triage.pipeline.leases import MAX_ATTEMPTS
from triage.projects.members import lock_project
from triage.reports.models import Report
from triage.reports.results import save_result

SLOWEST_BYTES_PER_SECOND = 1_000_000
CLOCK_MARGIN = timedelta(seconds=2)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Result:
    report_id: str
    facts: Facts
    diagnosis: Diagnosis
    parser_version: int
    is_changed: bool
    has_new_facts: bool


def advance_catch_up(project_id: int) -> bool:
    """Does one slice. True if there is more to do at once."""
    job = slices.claim(CatchUp.objects.filter(pk=project_id))
    if job is None:
        return False
    rules, reports = runnable_rules(project_id), Report.objects.filter(project=project_id)
    outdated = ~Q(rules_digest=rules.digest) | Q(parser_version__lt=PARSER_VERSION, log_deleted_at=None)
    stale = reports.filter(outdated, status=Report.Status.DONE)
    if job.total is None:
        job.total = stale.count()
    results = _work_out(job, stale, rules)
    with transaction.atomic():
        lock_project(project_id)
        if not slices.held(job).select_for_update().exists():
            return False
        _store(results, rules)
        job.changed += sum(result.is_changed for result in results)
        if slices.ahead(job, stale).exists():
            return slices.release(job, finished=False, changed=job.changed, skipped=job.skipped)
        # A worker may have read the old rules for a report that it finishes only now, behind this walk.
        running = reports.filter(lease_until__isnull=False, created_at__lte=job.requested_at + CLOCK_MARGIN)
        left = stale.count()
        if again := running.exists() or left > job.skipped:
            job.last_created_at, job.done, job.skipped = None, job.done - job.skipped, 0
            job.total = job.done + left
        slices.release(job, finished=not again, pause=timedelta(0), changed=job.changed, skipped=job.skipped)
    return False


def _work_out(job: CatchUp, stale: QuerySet[Report], rules: RuleBase) -> list[_Result]:
    results = []
    for report in slices.next_slice(job, stale):
        try:
            if job.attempts > MAX_ATTEMPTS:
                raise RuntimeError(f"The worker stopped {MAX_ATTEMPTS} times on it.")
            results.append(_diagnose_again(job, report, rules))
        except (OperationalError, InterfaceError):
            raise  # The lease runs out, and the sweeper sends the job again.
        except Exception:
            logger.exception("Report %s keeps its earlier diagnosis", report.pk)
            job.skipped += 1
        if job.attempts > 1:  # One at a time after a worker has died, to find the report that kills it.
            break
    return results


def _diagnose_again(job: CatchUp, report: Report, rules: RuleBase) -> _Result:
    facts, version = report.facts, report.parser_version
    if version < PARSER_VERSION and report.log_deleted_at is None:
        slices.extend_lease(job, report.size / SLOWEST_BYTES_PER_SECOND)
        try:
            facts, version = facts_from_log(report), PARSER_VERSION
        except (OSError, UnreadableLog) as error:
            logger.warning("The log of report %s cannot be read, so it keeps its facts: %s", report.pk, error)
            job.skipped += 1
    if facts is None:
        raise UnreadableLog("It has no stored facts.")
    diagnosis = diagnose(facts, rules)
    is_changed = diagnosis != report.diagnosis
    return _Result(report.pk, facts, diagnosis, version, is_changed, version != report.parser_version)


def _store(results: list[_Result], rules: RuleBase) -> None:
    rewritten = {result.report_id: result for result in results if result.is_changed or result.has_new_facts}
    same = [result.report_id for result in results if result.report_id not in rewritten]
    Report.objects.filter(pk__in=same).update(rules_digest=rules.digest)
    for report_id, result in rewritten.items():
        # Read anew each time: it may be gone, and moving one report can merge the issue of the next.
        if report := Report.objects.filter(pk=report_id).select_related("issue").first():
            former = report.fingerprint
            save_result(
                report, result.facts, result.diagnosis, parser_version=result.parser_version, rules_digest=rules.digest
            )
            uphold_dispute(report, rules.own)
            if report.fingerprint != former:
                _move(report, former)
            elif report.issue and report.created_at >= report.issue.last_seen:
                recount(report.issue)  # An issue is described by its latest report.


def _move(report: Report, former_fingerprint: str) -> None:
    """To the issue of its new fingerprint, with what the team has said and decided about the old one."""
    old = report.issue
    known = Issue.objects.filter(
        fingerprints__project=report.project_id, fingerprints__value=report.fingerprint
    ).first()
    if old and old.count == 1 and report.fingerprint and known != old:
        # The new parser may still give the former fingerprint, but then to another failure.
        Fingerprint.objects.filter(issue=old, value=former_fingerprint).delete()
        if known:
            merge(old, into=known)
            return
    regroup(report)
    if old and report.issue and known is None:
        inherited = {"state": old.state, "resolved_at": old.resolved_at, "assignee": old.assignee_id}
        Issue.objects.filter(pk=report.issue.pk).update(**inherited)
