"""Each limit, as a sender meets it on a real server."""

import gzip
import http.client
import io
import json
import random
import socket
import zipfile
from urllib.parse import urlencode

import pytest

from tests.support.logs import crash_log, healthy_log, unknown_crash_log
from tests.support.server import running

REPORTS = "/api/v1/reports"
LIMITS = {"TEXT_BYTES": 3_000_000, "ARCHIVE_FILES": 3, "ARCHIVE_DEPTH": 2, "LABELS": 2, "LABEL_LENGTH": 20}
LIMITS |= {"EVENTS": 10, "PARSED_LINE_CHARS": 2000, "REQUESTS_PER_MINUTE": 40}
LOG = crash_log().encode()
TOO_LONG = LOG.ljust(LIMITS["TEXT_BYTES"] + 1, b"\n")


def zipped(*contents):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for number, content in enumerate(contents):
            archive.writestr(f"rank-{number}.log", content)
    return packed.getvalue()


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    with running(tmp_path_factory, **{f"TRIAGE_MAX_{name}": str(n) for name, n in LIMITS.items()}) as server:
        yield server


PAST_A_LIMIT = {
    "plain": ("TEXT_BYTES", {"content": TOO_LONG}),
    "chunked": ("TEXT_BYTES", {"content": [TOO_LONG]}),
    "gzip file": ("TEXT_BYTES", {"content": gzip.compress(TOO_LONG)}),
    "gzip encoding": ("TEXT_BYTES", {"content": gzip.compress(TOO_LONG), "headers": {"Content-Encoding": "gzip"}}),
    "zip of two halves": ("TEXT_BYTES", {"content": zipped(TOO_LONG[:1_600_000], TOO_LONG[:1_600_000])}),
    "form": ("TEXT_BYTES", {"files": {"file": TOO_LONG}}),
    "files in a zip": ("ARCHIVE_FILES", {"content": zipped(*[LOG] * 4)}),
    "files in a form": ("ARCHIVE_FILES", {"files": [("file", LOG)] * 4}),
    "nesting": ("ARCHIVE_DEPTH", {"content": zipped(zipped(zipped(LOG)))}),
    "labels": ("LABELS", {"content": LOG, "params": {"label": ["a=1", "b=2", "c=3"]}}),
    "long label": ("LABEL_LENGTH", {"content": LOG, "params": {"label": "a=" + "x" * 21}}),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_past_a_limit_is_a_413_that_names_it_and_stores_nothing(strict, case):
    name, request = PAST_A_LIMIT[case]
    stored = set(strict.data_dir.rglob("*.zst"))
    with strict.client("past") as api:
        response = api.post(REPORTS, **request)
        assert (response.status_code, f"TRIAGE_MAX_{name})" in response.text) == (413, True), response.text
        assert api.get(REPORTS).json()["items"] == []
    assert set(strict.data_dir.rglob("*.zst")) == stored
    assert list((strict.data_dir / "tmp").iterdir()) == []


def test_a_length_past_the_limit_is_refused_before_the_body_is_sent(strict):
    head = f"POST {REPORTS} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {strict.token('past')}\r\n"
    with socket.create_connection(("127.0.0.1", strict.port), timeout=30) as connection:
        connection.sendall(f"{head}Content-Length: {10**10}\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_too_many_requests_are_a_429_for_that_token_alone(strict):
    with strict.client("hasty") as api, strict.client("within") as other:
        answers = [api.get("/api/v1/limits") for _ in range(LIMITS["REQUESTS_PER_MINUTE"] + 1)]
        assert [answer.status_code for answer in answers] == [200] * LIMITS["REQUESTS_PER_MINUTE"] + [429]
        assert "TRIAGE_MAX_REQUESTS_PER_MINUTE" in answers[-1].text
        assert 1 <= int(answers[-1].headers["Retry-After"]) <= 60
        assert other.get("/api/v1/limits").status_code == 200


def test_at_every_limit_nothing_is_dropped_and_the_end_counts(strict):
    ending = unknown_crash_log("the last word").encode()
    log = (b"a long line " * LIMITS["TEXT_BYTES"])[: LIMITS["TEXT_BYTES"] - len(ending) - 1] + b"\n" + ending
    with strict.client("within") as api:
        report = api.post(REPORTS, params={"wait": 60, "label": ["a=" + "x" * 20, "b=2"]}, content=log).json()
        assert report["diagnosis"]["root_cause"]["message"] == "the last word"
        assert api.get(f"{REPORTS}/{report['id']}/log").content == log
        assert len(api.post(REPORTS, content=zipped(zipped(LOG, LOG, LOG))).json()["files"]) == 3


def test_events_past_their_limit_get_a_notice_and_the_cause_is_kept(strict):
    nouns = [
        first + second for first in ("sea", "sky", "fog", "ice", "oak") for second in ("gull", "lark", "horn", "pick")
    ]
    noise = "".join(
        f"ERROR 03-02 09:16:00 [engine.py:1] The {noun} failed\n{healthy_log().splitlines()[-1]}\n" for noun in nouns
    )
    log = healthy_log() + noise + unknown_crash_log("the last word")
    with strict.client("within") as api:
        diagnosis = api.post(REPORTS, params={"wait": 60}, content=log).json()["diagnosis"]
    assert diagnosis["root_cause"]["message"] == "the last word"
    assert len(diagnosis["events"]) <= LIMITS["EVENTS"]
    assert any("events" in notice for notice in diagnosis["notices"])


def ask(server, method, query, body=None, **headers):
    """httpx refuses a URL of over 64 KiB."""
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)
    headers["Authorization"] = f"Bearer {server.token('labels')}"
    try:
        connection.request(method, f"{REPORTS}?{urlencode(query, doseq=True)}", body, headers)
        response = connection.getresponse()
        return response.status, json.load(response)
    finally:
        connection.close()


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_the_most_and_longest_labels_are_accepted_and_found(request, database):
    fixture = request.getfixturevalue
    if database == "sqlite":
        server = fixture("server")
    else:
        server = fixture("start_server")(TRIAGE_DATABASE_URL=fixture("postgres_url"))
    pick = random.Random(0).randrange

    def widest():  # Four bytes each, and twelve in a URL.
        return "".join(chr(pick(0x20000, 0x2A000)) for _ in range(500))

    for labels in ({f"key{n}": "word " * 89 + "final" for n in range(20)}, {widest(): widest() for _ in range(50)}):
        pairs = [f"{key}={value}" for key, value in labels.items()]
        status, report = ask(server, "POST", {"label": pairs}, LOG)
        assert (status, report.get("labels")) == (202, labels)
        assert [found["id"] for found in ask(server, "GET", {"label": pairs[:10]})[1]["items"]] == [report["id"]]


@pytest.mark.parametrize(
    ("query", "headers", "status", "words"),
    [
        ({"label": [f"{n}={'x' * 500}" for n in range(51)]}, {}, 413, "TRIAGE_MAX_LABELS"),
        ({"label": "a=" + "x" * 20_000}, {}, 413, "TRIAGE_MAX_LABEL_LENGTH"),
        ({"label": "a=" + "x" * 2_000_000}, {}, 413, "TRIAGE_MAX_LABEL_LENGTH"),
        ({"label": [f"{n}=x" for n in range(5000)]}, {}, 413, "TRIAGE_MAX_LABELS"),
        ({}, {"Idempotency-Key": "x" * 9000}, 431, "8,190 bytes"),
        ({}, {"Content-Length": "many"}, 400, "not valid HTTP"),
    ],
)
def test_a_head_past_its_limits_gets_a_problem_document(server, query, headers, status, words):
    answered, problem = ask(server, "POST", query, LOG, **headers)
    assert (answered, problem["status"]) == (status, status)
    assert words in problem["detail"]
