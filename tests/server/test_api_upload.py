import dataclasses
import errno
import gzip
import io
import secrets

import pytest
import zstandard
from django.core.files.base import ContentFile
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from tests.support.logs import crash_log, healthy_log
from triage.pipeline.analyze import analyze_report
from triage.reports.models import Analysis, Report

REPORTS = "/api/v1/reports"
LOG = crash_log().encode()


def post(api, body=LOG, query="", content_type="text/plain", **headers):
    return api.generic("POST", f"{REPORTS}?{query}", body, content_type, headers=headers)


def form(**files):
    return encode_multipart(BOUNDARY, {"file": [ContentFile(text, name) for name, text in files.items()]})


def log_of(api, response, query=""):
    return api.get(f"{response['Location']}/log?{query}").getvalue()


def test_an_upload_is_acknowledged_and_later_diagnosed(api):
    response = post(api, query="name=pod.log&label=branch=main&label=job=https://ci.example/1?a=b")
    report = response.json()
    assert (response.status_code, response["Location"]) == (202, f"http://testserver{REPORTS}/{report['id']}")
    assert report["labels"] == {"branch": "main", "job": "https://ci.example/1?a=b"}
    assert [report[key] for key in ("status", "error", "issue", "changes", "diagnosis")] == ["queued", *[None] * 4]

    analyze_report(report["id"])
    report = api.get(response["Location"]).json()
    assert report["diagnosis"] == Report.objects.get().diagnosis.to_dict()
    assert report["diagnosis"]["root_cause"]["file"] == "pod.log"
    assert (report["status"], report["issue"]["state"], report["issue"]["count"]) == ("done", "open", 1)


@pytest.mark.parametrize("content_type", ["application/x-www-form-urlencoded", "application/json", "text/plain", ""])
def test_the_body_is_the_log_whatever_its_content_type(api, content_type):
    assert log_of(api, post(api, content_type=content_type)) == LOG


@pytest.mark.parametrize("headers", [{}, {"Content-Encoding": "gzip"}])
def test_gzip_is_read_announced_or_not(api, headers):
    assert log_of(api, post(api, gzip.compress(LOG), **headers)) == LOG


def test_several_files_are_one_report(api):
    body = gzip.compress(form(a=b"first\n", empty=b"", b=gzip.compress(LOG)))
    response = post(api, body, content_type=MULTIPART_CONTENT, **{"Content-Encoding": "gzip"})
    assert response.json()["files"] == ["a", "b"]
    assert log_of(api, response, "file=b") == LOG
    assert log_of(api, response) == b"==> a <==\nfirst\n\n==> b <==\n" + LOG + b"\n"
    assert api.get(f"{response['Location']}/log?file=c").status_code == 404


def test_a_secret_named_in_a_label_or_in_the_log_leaves_both(api):
    first, second = secrets.token_hex(12), secrets.token_hex(12)
    log = f"refused {first}\nDB_PW={second}\n".encode()
    response = post(api, log, f"label=hub_token={first}&label=note=tried-{second}")
    assert log_of(api, response) == b"refused [redacted]\nDB_PW=[redacted]\n"
    assert Report.objects.get().labels == {"hub_token": "[redacted]", "note": "tried-[redacted]"}


def test_secrets_reach_neither_storage_nor_database(api, stored_files):
    secret = "hf" + "_" + secrets.token_hex(17)
    response = post(api, f"export HF_TOKEN={secret}\n".encode() + LOG, f"name={secret}.log&label=note={secret}")
    analyze_report(response.json()["id"])
    text = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(stored_files()[0].read_bytes())).read().decode()
    assert "HF_TOKEN" in text
    assert secret not in f"{text} {list(Report.objects.values())} {list(Analysis.objects.values())}"
    assert api.get(response["Location"]).json()["diagnosis"]["redactions"][0]["line"] == 1


@pytest.mark.parametrize(
    ("request_", "status", "words"),
    [
        ({"body": b""}, 422, "empty"),
        ({"body": b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9}, 422, "not a text log"),
        ({"Content-Encoding": "gzip"}, 422, "gzip"),
        ({"Content-Encoding": "br"}, 415, "gzip"),
        ({"query": "label=nonsense"}, 422, "KEY=VALUE"),
        ({"query": "wait=soon"}, 400, "wait"),
        ({"query": "wait=nan"}, 400, "wait"),
        ({"query": "name=a%00b"}, 400, ""),
        ({"content_type": "multipart/form-data"}, 400, "multipart"),
        ({"content_type": MULTIPART_CONTENT, "body": encode_multipart(BOUNDARY, {"log": "x"})}, 400, "`file`"),
        ({"content_type": MULTIPART_CONTENT, "body": form(a=b"whole\n", b=LOG)[:-99]}, 400, "multipart"),
    ],
)
def test_bad_input_gets_a_problem_that_names_the_cause(api, stored_files, request_, status, words):
    response = post(api, **request_)
    assert (response.status_code, response["Content-Type"]) == (status, "application/problem+json")
    assert response.json()["status"] == status
    assert words in response.json()["detail"]
    assert (Report.objects.count(), stored_files()) == (0, [])


@pytest.mark.parametrize(
    ("limit", "request_"),
    [
        ({"text_bytes": 100}, {}),
        ({"text_bytes": 9000}, {"body": gzip.compress(b"a\n" * 10**6)}),
        ({"text_bytes": 9000}, {"body": gzip.compress(b"a\n" * 10**6), "Content-Encoding": "gzip"}),
        ({"text_bytes": len(LOG) + 9}, {"body": form(a=LOG, b=LOG), "content_type": MULTIPART_CONTENT}),
        ({"archive_files": 1}, {"body": form(a=LOG, b=LOG), "content_type": MULTIPART_CONTENT}),
        ({"labels": 1}, {"query": "label=a=1&label=b=2"}),
        ({"label_length": 3}, {"query": "label=a=1234"}),
    ],
)
def test_past_a_limit_the_answer_names_it_and_nothing_stays(api, settings, stored_files, limit, request_):
    settings.LIMITS = dataclasses.replace(settings.LIMITS, **limit)
    response = post(api, **request_)
    assert response.status_code == 413
    assert f"TRIAGE_MAX_{next(iter(limit)).upper()}" in response.json()["detail"]
    assert (Report.objects.count(), stored_files()) == (0, [])
    assert limit.items() <= api.get("/api/v1/limits").json().items()


def test_a_full_disk_is_a_507_and_nothing_is_half_stored(api, storage, stored_files):
    def fill_up(name):
        if len(stored_files()) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    with storage.on("save", fill_up):
        assert post(api, form(a=LOG, b=LOG), content_type=MULTIPART_CONTENT).status_code == 507
    assert (Report.objects.count(), stored_files()) == (0, [])


def test_a_repeated_idempotency_key_gives_the_first_report(api_as, stored_files):
    api, key = api_as("upload"), {"Idempotency-Key": "job-7"}
    first = post(api, **key).json()["id"]
    assert post(api, gzip.compress(LOG), **key).json()["id"] == first
    assert post(api, healthy_log().encode(), **key).status_code == 409
    assert len(stored_files()) == Report.objects.count() == 1
    assert post(api_as("upload"), **key).json()["id"] != first


def test_a_wait_that_runs_out_is_a_202(api):
    response = post(api, query="wait=0.1")
    assert (response.status_code, response.json()["status"]) == (202, "queued")
