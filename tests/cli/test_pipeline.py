"""A CI pipeline, played against a live server."""

import json
import re
import sys

import httpx

from tests.cli.stub_server import Answer
from tests.support.waiting import wait_for

JOB = {
    "GITHUB_ACTIONS": "true",
    "GITHUB_SHA": "4f2a9c1",
    "GITHUB_REF_NAME": "longer-context",
    "GITHUB_SERVER_URL": "https://github.example.org",
    "GITHUB_REPOSITORY": "acme/serving",
    "GITHUB_RUN_ID": "7",
    "GITHUB_STEP_SUMMARY": "summary.md",
}
ADD_WEBHOOK = """
from triage.notifications.destinations import add_destination
from triage.projects.models import Project
add_destination(Project.objects.get(name="pipeline"), "webhook", {url!r})
"""


def launch(shell, length):
    shell.write("summary.md", "")
    options = ["--upload", "--stop-when-ready", "--format", "github", "--label", "deployment=chat"]
    return shell.triage("run", *options, "--", "vllm", "serve", "Qwen/Qwen3-8B", "--max-model-len", length, env=JOB)


def test_a_launch_works_then_fails_ten_times_with_one_flag_changed(shell, stub, start_server, pytestconfig):
    server = start_server(TRIAGE_ALLOW_PRIVATE_WEBHOOKS="1")
    shell.sign_in(server.url, server.token("pipeline", "upload"))
    api = server.client("pipeline", "read")
    manage = pytestconfig.rootpath / "manage.py"
    added = shell.run(sys.executable, manage, "shell", "-c", ADD_WEBHOOK.format(url=stub.url), env=server.env)
    assert added.returncode == 0, added.stderr

    assert launch(shell, "32768").returncode == 0
    assert "## Healthy" in shell.read("summary.md")

    failed = launch(shell, "131072")
    report = api.get("/api/v1/reports").json()["items"][0]
    assert failed.returncode == 1
    (annotation,) = re.findall(r"^::error .*", failed.stderr, re.MULTILINE)
    for output in (failed.stderr.partition("FAILED")[2].replace(annotation, ""), annotation, shell.read("summary.md")):
        assert "ValueError: To serve at least one request" in output
        assert "--max-model-len 40960" in output
        assert re.search(r"max_model_len\W.*32768\W+131072", output)
        assert report["url"] in output
    changes = api.get(f"/api/v1/reports/{report['id']}").json()["changes"]
    assert changes == [{"section": "args", "name": "max_model_len", "before": 32768, "after": 131072}]
    assert report["labels"] == {
        "commit": "4f2a9c1",
        "branch": "longer-context",
        "job_url": "https://github.example.org/acme/serving/actions/runs/7",
        "deployment": "chat",
    }

    for _ in range(9):
        assert launch(shell, "131072").returncode == 1
    (issue,) = api.get("/api/v1/issues").json()["items"]
    assert issue["count"] == 10

    # Another failure's notification marks the end: any repeat of the first would have been sent before it.
    other = 'Traceback (most recent call last):\n  File "serve.py", line 1, in main\nKeyError: "rope_type"\n'
    shell.triage("upload", "--wait", "-", stdin=other)
    wait_for(lambda: any(b"rope_type" in request.body for request in stub.requests), timeout=60)
    assert [issue["id"] in request.body.decode() for request in stub.requests] == [True, False]


def test_an_upload_whose_answer_was_lost_makes_no_second_report(shell, stub, server):
    def forward(request):
        headers = {name: value for name, value in request.headers.items() if name != "Host"}
        answer = httpx.request(
            request.method, server.url + request.path, headers=headers, content=request.body, timeout=60
        )
        return Answer(answer.status_code, answer.json())

    def forward_and_hang_up(request):
        assert forward(request).status in (201, 202)

    stub.answers = [forward_and_hang_up, forward]
    shell.sign_in(stub.url, server.token("lost-answer", "upload"))
    done = shell.triage("upload", "--wait", "--format", "json", "bad.log")
    (report,) = server.client("lost-answer", "read").get("/api/v1/reports").json()["items"]
    assert [request.method for request in stub.requests].count("POST") == 2
    assert json.loads(done.stdout) == report["diagnosis"] | {"opinion": None} and report["url"] in done.stderr
