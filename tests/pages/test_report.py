import errno
import io
import json

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from tests.support.logs import crash_log, healthy_log, unknown_crash_log
from triage.pages import log
from triage.pages.samples import samples
from triage.pipeline.reports import accept_upload
from triage.reports.logs import delete_log
from triage.reports.models import Report
from triage.reports.outages import StorageUnavailable


@pytest.fixture
def read(owner_client):
    def read(report):
        response = owner_client.get(report.get_absolute_url())
        assert response.status_code == 200
        return response.content.decode()

    return read


def rewrite(report, change):
    """Edits the stored diagnosis, for states that depend on which rules are shipped."""
    diagnosis = json.loads(report.analysis.diagnosis_json)
    change(diagnosis)
    report.analysis.diagnosis_json = json.dumps(diagnosis)
    report.analysis.save()


def test_a_known_failure_shows_cause_evidence_and_fix(upload, read):
    report = upload(crash_log())
    fix = report.diagnosis.matches[0].fixes[0]
    page = read(report)
    for expected in ("high confidence", "--max-model-len 31984", fix.source, fix.status.capitalize(), 'href="#L9"'):
        assert expected in page
    assert 'href="#L2"' in page, "an argument links to its line"


def test_a_similar_issue_is_not_presented_as_the_answer(upload, read):
    report = upload(crash_log())
    rewrite(report, lambda diagnosis: [match.update(confidence="low") for match in diagnosis["matches"]])
    page = read(report)
    assert "<h1>ValueError</h1>" in page
    assert "No known issue matches" in page and "Only similar" in page
    assert "fix best" not in page


def test_a_family_rule_says_that_its_advice_is_general(upload, read):
    report = upload(crash_log())
    rewrite(report, lambda diagnosis: diagnosis["matches"][0].update(confidence="medium"))
    assert "general advice" in read(report)


def test_symptoms_next_steps_notices_and_warnings_are_shown(upload, read):
    def change(diagnosis):
        diagnosis["root_cause"]["symptom_only"] = True
        diagnosis["warnings"] = [{**diagnosis["matches"][0], "title": "A variable is misspelt"}]
        diagnosis.update(matches=[], next_steps=["Collect the `dmesg` output."], notices=["The log looks cut off."])

    report = upload(crash_log())
    rewrite(report, change)
    page = read(report)
    for expected in ("only a symptom", "<code>dmesg</code>", "The log looks cut off.", "A variable is misspelt"):
        assert expected in page


def test_a_source_that_is_no_web_address_is_no_link(upload, read):
    report = upload(crash_log())
    rewrite(report, lambda diagnosis: diagnosis["matches"][0]["fixes"][0].update(source="javascript:alert(1)"))
    assert 'href="javascript' not in read(report)


def test_a_lone_surrogate_does_not_break_the_page(upload, read):
    report = upload(unknown_crash_log())
    rewrite(report, lambda diagnosis: diagnosis["root_cause"].update(message="half a pair \ud83d here"))
    assert "half a pair ? here" in read(report)


def test_logs_without_a_failure_say_so(upload, read):
    assert "the log shows no failure" in read(upload(healthy_log()))
    page = read(upload("Dear diary,\nnothing happened.\n"))
    assert "Inconclusive" in page and "nothing happened." in page


def test_a_crash_loop_folds_its_runs(upload, read):
    page = read(upload(healthy_log() + crash_log() * 3))
    assert "3 of 4 runs failed" in page and "Runs 2–4" in page


def test_redactions_are_listed_without_the_secret(upload, read):
    secret = "hf_" + "aB3x" * 9
    page = read(upload(f"export HF_TOKEN={secret}\n" + crash_log()))
    assert "Removed before the log was stored" in page
    assert secret not in page


def test_an_error_offers_a_retry(owner_client, project, read):
    report = accept_upload(project, [("server.log", io.BytesIO(crash_log().encode()))])
    assert "Waiting for a worker" in read(report)
    Report.objects.update(status="error", error="The worker ran out of memory.")
    assert "The worker ran out of memory." in read(report) and "Try again" in read(report)
    owner_client.post(f"/reports/{report.pk}/retry")
    assert Report.objects.get().status == "queued"


def test_the_diagnosis_outlives_its_log(upload, read):
    report = upload(crash_log())
    file = report.files.get()
    delete_log(file)
    assert "cannot be read from storage" in read(report)
    file.delete()
    Report.objects.update(log_deleted_at=timezone.now())
    page = read(report)
    assert "The log was deleted" in page and "--max-model-len 31984" in page
    assert 'href="#L' not in page


def test_evidence_in_a_long_line_shows_the_error(upload, read):
    record = {
        "level": "ERROR",
        "padding": "x" * 3000,
        "message": unknown_crash_log("the tide came in").split("\n", 3)[3],
    }
    evidence = read(upload(json.dumps(record) + "\n")).split('id="evidence"')[1].split("</section>")[0]
    assert "the tide came in" in evidence
    assert "x" * 500 not in evidence


@pytest.mark.parametrize(("content", "word"), [(b"", "empty"), (bytes(range(256)) * 64, "binary")])
def test_an_unreadable_file_is_refused_with_the_reason(owner_client, project, content, word):
    response = owner_client.post(f"/projects/{project.pk}/upload", {"file": SimpleUploadedFile("a.log", content)})
    assert response.status_code == 400
    assert word in response.context["problem"]
    assert not Report.objects.exists()


def test_the_form_works_without_scripts_and_keeps_refused_text(owner_client, project):
    address = f"/projects/{project.pk}/upload"
    refused = owner_client.post(address, {"text": "my long paste", "labels": "oops"})
    assert b"KEY=VALUE" in refused.content and b"my long paste" in refused.content
    accepted = owner_client.post(address, {"text": crash_log(), "labels": "branch=main deployment=chat"})
    report = Report.objects.get()
    assert accepted["Location"] == report.get_absolute_url()
    assert report.labels == {"branch": "main", "deployment": "chat"}


def test_every_sample_opens(upload, read):
    assert samples()
    for sample in samples().values():
        assert f">{sample.outcome.capitalize()}" in read(upload(sample.path.read_text()))


def test_deleting_removes_the_report_and_its_text(owner_client, upload):
    report = upload(crash_log())
    stored = f"{report.files.get().storage_key}-0000.zst"
    assert default_storage.exists(stored)
    owner_client.post(f"/reports/{report.pk}/delete")
    assert owner_client.get(report.get_absolute_url()).status_code == 404
    assert not default_storage.exists(stored)


def test_a_search_goes_on_in_stretches_and_misses_nothing(owner_client, upload, monkeypatch):
    monkeypatch.setattr(log, "SEARCH_STRETCH", 40)
    monkeypatch.setattr(log, "MOST_HITS", 3)
    wanted = [1, 2, 3, 4, 40, 41, 44, 150]
    report = upload("".join("a Needle\n" if number in wanted else "hay\n" for number in range(1, 151)))
    found, position = [], [0, 1]
    while position:
        query = {"q": "needle", "file": position[0], "start": position[1]}
        answer = owner_client.get(f"/reports/{report.pk}/search", query).json()
        found, position = found + answer["lines"], answer["next"]
    assert found == wanted


@pytest.mark.parametrize(
    ("query", "status"), [("start=x", 400), ("count=-1", 400), ("file=7", 404), ("start=999", 200)]
)
def test_odd_requests_for_lines(owner_client, upload, query, status):
    assert owner_client.get(f"/reports/{upload(crash_log()).pk}/lines?{query}").status_code == status


def test_an_unexplained_error_links_to_the_tracker_once(upload, read):
    page = read(upload(unknown_crash_log()))
    assert page.count('href="https://github.com/vllm-project/vllm/issues?q=') == 1
    assert "<li>Search for other reports" not in page  # The text behind "Copy as Markdown" does have it.


def test_the_timeline_has_a_lane_for_each_process_and_names_the_first_to_fail(owner_client, upload):
    report = upload(samples()["vllm/kv-cache-too-small"].path.read_text())
    chart = owner_client.get(report.get_absolute_url()).context["timeline"]
    assert chart.layout["yaxis"]["ticktext"] == ["Phase", "EngineCore_DP0", "APIServer"]
    assert chart.description == "EngineCore_DP0 failed first"
    assert chart.data[0]["text"] == ["Launch", "Load", "Warm-up"]


def test_library_frames_are_folded(upload, read):
    frames = "".join(
        f'  File "/opt/venv/lib/python3.12/site-packages/{package}/core.py", line 7, in run\n    step()\n'
        for package in ("vllm", "torch", "torch", "vllm")
    )
    page = read(upload(f"Traceback (most recent call last):\n{frames}RuntimeError: the tide came in\n"))
    assert "<details><summary>2 library frames</summary>" in page


@pytest.mark.parametrize(("error", "status"), [(OSError(errno.ENOSPC, "full"), 507), (StorageUnavailable(), 503)])
def test_an_upload_that_cannot_be_stored_says_so_and_keeps_the_text(owner_client, project, storage, error, status):
    with storage.on("save", error):
        response = owner_client.post(f"/projects/{project.pk}/upload", {"text": "my long paste"})
    assert response.status_code == status
    assert b"my long paste" in response.content


@pytest.mark.parametrize("route", ["lines", "search?q=error"])
def test_the_viewer_is_told_when_storage_is_down(owner_client, upload, storage, route):
    report = upload(crash_log())
    with storage.on("open", StorageUnavailable()):
        response = owner_client.get(f"/reports/{report.pk}/{route}")
    assert response.status_code == 503
    assert "Try again" in response.json()["error"]
