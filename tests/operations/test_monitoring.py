import io
import json
import logging
import subprocess
import sys
from datetime import timedelta

import pytest
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from tests.support.documents import ROOT
from tests.support.logs import crash_log, healthy_log, unknown_crash_log
from tests.support.server import Server
from triage.pipeline.leases import give_up
from triage.pipeline.reports import accept_upload, delete_report, retry_report
from triage.projects.tokens import create_token
from triage.reports.models import Report
from triage.site.logs import JsonFormatter, TextFormatter


@pytest.fixture
def scrape(client, settings, db):
    settings.METRICS_TOKEN = "for the scraper"

    def scrape():
        text = client.get("/metrics", headers={"Authorization": "Bearer for the scraper"}).text
        samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
        return {" ".join([sample.name, *sample.labels.values()]): sample.value for sample in samples}

    return scrape


def test_metrics_open_only_with_their_own_token(client, settings, project):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METRICS_TOKEN = "for the scraper"
    for secret in ("", "é", create_token(project, ["admin"])[1]):
        assert client.get("/metrics", headers={"Authorization": f"Bearer {secret}"}).status_code == 401


def test_metrics_give_queue_age_times_and_the_share_explained(scrape, upload, project):
    assert scrape()["triage_queue_age_seconds"] == 0
    now = timezone.now()
    for seconds, log in enumerate([crash_log(), crash_log(), crash_log(), unknown_crash_log(), healthy_log()], 1):
        times = {"queued_at": now - timedelta(seconds=10 * seconds), "started_at": now - timedelta(seconds=seconds)}
        Report.objects.filter(pk=upload(log).pk).update(**times, finished_at=now)
    waiting = accept_upload(project, [("server.log", io.BytesIO(b"a line"))])
    Report.objects.filter(pk=waiting.pk).update(queued_at=now - timedelta(hours=1))

    values = scrape()
    assert 3600 <= values.pop("triage_queue_age_seconds") < 3700
    assert 0 < values.pop("triage_analysis_seconds_sum") < values.pop("triage_report_seconds_sum")
    assert values == {
        "triage_unfinished_reports queued": 1,
        "triage_unfinished_reports running": 0,
        "triage_finished_reports done": 5,
        "triage_finished_reports error": 0,
        "triage_report_seconds 0.5": 30,
        "triage_report_seconds 0.95": 50,
        "triage_report_seconds 1": 50,
        "triage_analysis_seconds 0.5": 3,
        "triage_analysis_seconds 0.95": 5,
        "triage_analysis_seconds 1": 5,
        "triage_report_seconds_count": 5,
        "triage_analysis_seconds_count": 5,
        "triage_explained_ratio fleet": 0.75,
    }

    give_up(Report.objects.filter(pk=waiting.pk), "It failed.")
    assert scrape()["triage_finished_reports error"] == 1
    retry_report(waiting)
    assert scrape()["triage_queue_age_seconds"] < 100


def test_a_summary_has_a_count_and_a_sum_that_never_fall(scrape, upload):
    def totals():
        return {name: value for name, value in scrape().items() if name.endswith(("_count", "_sum"))}

    assert list(totals().values()) == [0] * 4
    old, deleted = reports = upload(crash_log()), upload(healthy_log())
    seconds = sum((report.finished_at - report.queued_at).total_seconds() for report in reports)
    Report.objects.filter(pk=old.pk).update(finished_at=timezone.now() - timedelta(days=2))
    delete_report(deleted)
    assert totals()["triage_report_seconds_count"] == 2
    assert totals()["triage_report_seconds_sum"] == pytest.approx(seconds)


@pytest.mark.parametrize("formatter", [JsonFormatter(), TextFormatter()])
@pytest.mark.parametrize("path", ["/sign-in/open-sesame_1", "/s/open-sesame_1/log"])
def test_the_output_holds_no_link_that_opens_something(formatter, path):
    line = formatter.format(logging.makeLogRecord({"msg": "Internal Server Error: %s", "args": (path,)}))
    assert path.replace("open-sesame_1", "[redacted]") in line


def test_a_traceback_is_one_line_of_json():
    try:
        raise ValueError("first\nsecond")
    except ValueError:
        line = JsonFormatter().format(logging.makeLogRecord({"msg": "It failed", "exc_info": sys.exc_info()}))
    assert "\n" not in line
    assert json.loads(line)["exception"].endswith("ValueError: first\nsecond")


def test_behind_a_tls_proxy_the_deployment_check_is_clean(tmp_path):
    env = Server(tmp_path, TRIAGE_BASE_URL="https://triage.example.com").env
    result = subprocess.run([sys.executable, ROOT / "manage.py", "check", "--deploy"], env=env, capture_output=True)
    assert (result.stdout, result.stderr) == (b"System check identified no issues (0 silenced).\n", b"")


def test_behind_a_tls_proxy_pages_need_tls_and_probes_and_uploads_do_not(start_server):
    with start_server(TRIAGE_BASE_URL="https://triage.example.com").client() as direct:
        assert direct.get("/sign-in").headers["Location"] == "https://triage.example.com/sign-in"
        proxied = direct.get("/sign-in", headers={"X-Forwarded-Proto": "https"})
        assert "max-age=31536000" in proxied.headers["Strict-Transport-Security"]
        assert "Secure" in proxied.headers["Set-Cookie"]
        assert direct.get("/readyz").json() == {"status": "ok"}
        assert direct.post("/api/v1/reports", content=crash_log()).json()["url"].startswith("https://triage.example")
