import io

import pytest
from django.utils import timezone

from tests.support.logs import crash_log
from triage.issues.models import Issue
from triage.pipeline import leases, sweeper
from triage.pipeline.analyze import analyze_report
from triage.pipeline.celery import app
from triage.pipeline.reports import accept_upload, delete_report, retry_report
from triage.reports.models import Report
from triage.reports.outages import StorageUnavailable


@pytest.fixture
def queued(project, stored_files):
    return accept_upload(project, [("server.log", io.BytesIO(crash_log().encode()))])


@pytest.fixture
def woken(queued):
    """Takes the messages that have reached the broker since the upload's own, and gives their reports."""
    with app.connection() as connection, connection.SimpleQueue("triage", no_ack=True) as queue:
        queue.clear()

        def woken():
            messages = [queue.get_nowait() for _ in range(queue.qsize())]
            return [message.payload[0][0] for message in messages if message.headers["task"] == "triage.analyze"]

        yield woken


def let_leases_run_out():
    Report.objects.exclude(lease_until=None).update(lease_until=timezone.now())


def test_the_columns_are_filled_from_the_diagnosis(upload):
    report = upload(crash_log())
    assert (report.status, report.outcome, report.category) == ("done", "failed", "gpu-memory")
    assert (report.engine, report.version, report.model) == ("vllm", "0.11.0", "Qwen/Qwen3-32B")
    assert (report.rule, report.headline) == (report.diagnosis.matches[0].rule, report.diagnosis.matches[0].title)
    assert report.facts.deciding_run.fingerprint == report.fingerprint
    assert report.lease_until is None


def test_a_familys_advice_explains_nothing_and_gives_no_headline(upload):
    report = upload(crash_log(error="KeyError: 'the keeper'"))
    assert (report.rule, report.headline, report.title) == ("any-engine-bug", "", "KeyError: 'the keeper'")
    assert not report.explained and not report.issue.explained


def test_a_task_delivered_twice_counts_once(queued):
    analyze_report(queued.pk)
    analyze_report(queued.pk)
    assert (Issue.objects.get().count, Report.objects.get().attempts) == (1, 1)


def test_a_leased_report_is_left_to_its_worker(queued, woken):
    assert leases.claim(queued.pk)
    sweeper.sweep()
    assert (leases.claim(queued.pk), woken()) == (None, [])


def test_a_worker_that_lost_its_lease_does_not_count_again(queued, storage):
    with storage.on("open", lambda _: (let_leases_run_out(), analyze_report(queued.pk)), once=True):
        analyze_report(queued.pk)
    assert (Issue.objects.get().count, Report.objects.get().attempts) == (1, 2)


def test_a_report_deleted_during_its_analysis_stays_deleted(queued, storage):
    def delete_its_rows(name):  # Its text goes later, as when the storage is slow to follow.
        with storage.on("delete", StorageUnavailable()):
            delete_report(queued)

    with storage.on("open", delete_its_rows, once=True):
        analyze_report(queued.pk)
    assert (Report.objects.count(), Issue.objects.count()) == (0, 0)


def test_the_sweeper_sends_a_lost_message_again_once_for_each_lease(queued, woken):
    let_leases_run_out()
    sweeper.sweep()
    sweeper.sweep()
    assert woken() == [queued.pk]


def test_a_log_that_kills_its_workers_ends_in_an_error_and_can_be_retried(queued):
    for _ in range(leases.MAX_ATTEMPTS):
        assert leases.claim(queued.pk)
        let_leases_run_out()
        sweeper.sweep()
    queued.refresh_from_db()
    assert (queued.status, queued.lease_until) == ("error", None)
    assert "worker stopped" in queued.error

    retry_report(queued)
    analyze_report(queued.pk)
    queued.refresh_from_db()
    assert (queued.status, queued.error, queued.issue.count) == ("done", "", 1)


def test_a_lost_file_ends_in_an_error_that_says_so(queued, stored_files):
    stored_files()[0].unlink()
    analyze_report(queued.pk)
    queued.refresh_from_db()
    assert (queued.status, queued.error) == ("error", "The stored log could not be read: No such file or directory.")


def test_an_outage_of_the_storage_uses_up_no_attempt(queued, storage):
    with storage.on("open", StorageUnavailable()):
        for _ in range(leases.MAX_ATTEMPTS + 1):
            analyze_report(queued.pk)
    analyze_report(queued.pk)
    queued.refresh_from_db()
    assert (queued.status, queued.attempts, queued.issue.count) == ("done", 1, 1)
