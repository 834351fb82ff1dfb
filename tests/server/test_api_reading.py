import dataclasses
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.support.logs import crash_log, healthy_log, unknown_crash_log
from triage.projects.models import Token
from triage.reports.models import Report

RESOLVE = {"data": {"state": "resolved"}, "content_type": "application/json"}


def ids(response):
    return [item["id"] for item in response.json()["items"]]


@pytest.mark.parametrize(
    ("method", "route", "statuses"),
    [  # For the scopes upload, read and admin, and for another project's admin.
        ("post", "reports", [202, 403, 202, 202]),
        ("get", "reports/{report}", [403, 200, 200, 404]),
        ("get", "reports/{report}/log", [403, 200, 200, 404]),
        ("delete", "reports/{report}", [403, 403, 204, 404]),
        ("get", "issues", [403, 200, 200, 200]),
        ("get", "issues/{issue}", [403, 200, 200, 404]),
        ("patch", "issues/{issue}", [403, 403, 200, 404]),
    ],
)
def test_who_may_use_a_route(upload, api_as, other_project, owner_client, method, route, statuses):
    report = upload(crash_log())
    url = "/api/v1/" + route.format(report=report.pk, issue=report.issue_id)

    def status(client):
        return getattr(client, method)(url, **({} if method == "get" else RESOLVE)).status_code

    assert status(owner_client) == 401
    foreign = status(api_as("admin", other_project))
    assert [*(status(api_as(scope)) for scope in ("upload", "read", "admin")), foreign] == statuses


def test_lists_hold_only_what_the_token_may_read(upload, api_as, other_project):
    upload(crash_log())
    uploader, foreign = api_as("upload"), api_as("admin", other_project)
    own = uploader.post("/api/v1/reports", crash_log(), content_type="text/plain")
    assert ids(uploader.get("/api/v1/reports")) == [own.json()["id"]]
    assert uploader.get(own["Location"]).status_code == 200
    assert ids(foreign.get("/api/v1/reports")) == ids(foreign.get("/api/v1/issues")) == []


def test_paging_neither_skips_nor_repeats_while_reports_come_and_go(api, project):
    now = timezone.now()
    reports = Report.objects.bulk_create(
        Report(project=project, created_at=now - timedelta(seconds=n // 3)) for n in range(8)
    )
    seen, cursor = [], ""
    while cursor is not None:
        page = api.get("/api/v1/reports", {"limit": 2, "cursor": cursor})
        seen += ids(page)
        cursor = page.json()["next"]
        Report.objects.create(project=project)
        Report.objects.filter(pk=seen[-1]).delete()
    assert seen == [report.pk for report in sorted(reports, key=lambda r: (r.created_at, r.pk), reverse=True)]
    assert api.get("/api/v1/reports?cursor=nonsense").status_code == 400


@pytest.mark.parametrize("common", [0, 100])
def test_filters(api, upload, monkeypatch, common):
    monkeypatch.setattr("triage.reports.labels.COMMON_LABEL_ROWS", common)
    good = upload(healthy_log(), {"branch": "main", "team": "a"})
    known = upload(crash_log(), {"branch": "main", "team": "b"})
    unknown = upload(unknown_crash_log(), {"branch": "b"})
    for query, expected in [
        ({"outcome": "healthy"}, [good]),
        ({"category": "gpu-memory"}, [known]),
        ({"issue": unknown.issue_id}, [unknown]),
        ({"label": "branch=main"}, [known, good]),
        ({"label": ["branch=main", "team=b"]}, [known]),
        ({"since": known.created_at.isoformat(), "until": unknown.created_at.isoformat()}, [known]),
        ({"status": "error"}, []),
        ({"engine": "tgi"}, []),
    ]:
        assert ids(api.get("/api/v1/reports", query)) == [report.pk for report in expected], query
    assert ids(api.get("/api/v1/issues?explained=false")) == [unknown.issue_id]
    assert api.patch(f"/api/v1/issues/{known.issue_id}", **RESOLVE).json()["state"] == "resolved"
    assert ids(api.get("/api/v1/issues?state=resolved")) == [known.issue_id]


def test_a_list_takes_a_fixed_number_of_queries(api, upload, django_assert_num_queries):
    for n in range(4):
        upload(healthy_log(model=f"org/model-{n}"))
        upload(crash_log(model=f"org/model-{n}"))
    with django_assert_num_queries(7):
        items = api.get("/api/v1/reports").json()["items"]
    assert sum(bool(item["changes"]) for item in items) == 4


@pytest.mark.parametrize("body", [{"state": "fixed"}, {"stat": "open"}, {}, "not json"])
def test_a_bad_change_is_refused(api, upload, body):
    response = api.patch(f"/api/v1/issues/{upload(crash_log()).issue_id}", body, content_type="application/json")
    assert (response.status_code, response["Content-Type"]) == (400, "application/problem+json")


def test_changes_are_against_the_last_healthy_report_of_the_deployment(api, upload, other_project):
    def changes(report):
        return api.get(f"/api/v1/reports/{report.pk}").json()["changes"]

    upload(healthy_log(max_model_len=1000))
    upload(healthy_log(max_model_len=2000))
    upload(healthy_log(max_model_len=3000), {"deployment": "chat"})
    upload(healthy_log(max_model_len=4000, model="org/other"))
    upload(healthy_log(max_model_len=5000), project=other_project)
    plain, labelled = upload(crash_log()), upload(crash_log(), {"deployment": "chat"})
    later = upload(healthy_log(max_model_len=6000))

    assert changes(plain) == [{"section": "args", "name": "max_model_len", "before": 2000, "after": 131072}]
    assert changes(labelled)[0]["before"] == 3000
    assert changes(later) is None
    assert changes(upload(crash_log(), {"deployment": "new"})) is None


def test_the_report_as_markdown(api, upload):
    upload(healthy_log())
    report = upload(crash_log())
    response = api.get(f"/api/v1/reports/{report.pk}?format=markdown")
    assert response["Content-Type"] == "text/markdown; charset=utf-8"
    for words in ("KV cache", "16384", f"http://testserver/reports/{report.pk}"):
        assert words in response.text


def test_links_follow_the_base_url(api, upload, settings):
    settings.BASE_URL = "https://triage.example"
    report = upload(crash_log())
    assert api.get(f"/api/v1/reports/{report.pk}").json()["url"] == f"https://triage.example/reports/{report.pk}"


def test_each_token_has_a_rate_limit_that_ends_with_the_minute(api, api_as, settings):
    settings.LIMITS = dataclasses.replace(settings.LIMITS, requests_per_minute=2)
    responses = [api.get("/api/v1/issues") for _ in range(3)]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert 55 <= int(responses[-1]["Retry-After"]) <= 60
    assert "TRIAGE_MAX_REQUESTS_PER_MINUTE" in responses[-1].json()["detail"]
    assert api_as("read").get("/api/v1/issues").status_code == 200
    Token.objects.update(window_started_at=timezone.now() - timedelta(minutes=1))
    assert [api.get("/api/v1/issues").status_code for _ in range(3)] == [200, 200, 429]


@pytest.mark.parametrize(
    ("method", "url", "status"),
    [("get", "reports", 401), ("get", "reports/", 404), ("get", "nothing", 404), ("put", "reports", 405)],
)
def test_every_error_is_a_problem_document(client, db, method, url, status):
    response = getattr(client, method)(f"/api/v1/{url}")
    assert (response["Content-Type"], response.json()["status"]) == ("application/problem+json", status)


@pytest.mark.parametrize("url", ["/healthz", "/api/v1/openapi.json", "/api/v1/docs"])
def test_what_needs_no_token(client, url):
    assert client.get(url).status_code == 200
