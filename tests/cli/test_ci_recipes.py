"""Each recipe of docs/ci.md, as it stands there, under the shells that CI services use and against a live server."""

import json
import re
import uuid

import pytest
import yaml

from tests.cli.examples import ROOT, code_blocks
from tests.support.documents import shell_block
from tests.support.requirements import program

PAGE = ROOT / "docs" / "ci.md"
KUBECTL = """kubectl() { if [ "$1" = logs ]; then cat bad.log; else printf 'Name: chat-0\\n'; fi; }\n"""
WORTH_A_RETRY = """INFO 03-02 09:15:01 [api_server.py:1] vLLM API server version 0.11.0
AssertionError: Error in memory profiling. Initial free memory 41.2 GiB, current free memory 60.3 GiB.
"""


@pytest.fixture(params=["dash", "bash -eo pipefail"])
def sh(request, shell):
    """Dash is Debian's `sh`. Where `sh` is Bash, it would forgive what POSIX lacks."""
    name, *options = request.param.split()
    program("curl"), program("jq")
    shell.write("server.log", shell.read("bad.log"))
    shell.env["TMPDIR"] = str(shell.folder)
    return [program(name), *options, "-c"]


@pytest.fixture
def reports(shell, server):
    """Gives the reports that this test has sent."""
    shell.sign_in(server.url, server.token("recipes", "upload"))
    with server.client("recipes") as api:

        def listed():
            return api.get("/api/v1/reports?limit=100").json()["items"]

        earlier = {report["id"] for report in listed()}
        yield lambda: [report for report in listed() if report["id"] not in earlier]


def uploading_recipes():
    (gitlab,) = [block for block in code_blocks(PAGE, "yaml") if "script:" in block]
    blocks = [*code_blocks(PAGE, "sh"), *yaml.safe_load(gitlab)["launch"]["script"]]
    return [block for block in blocks if re.search(r"triage (?:run|upload)", block)]


@pytest.mark.parametrize("recipe", uploading_recipes(), ids=["run", "kubernetes", "gitlab"])
def test_a_recipe_sends_one_labelled_report(shell, sh, reports, recipe):
    done = shell.run(*sh, KUBECTL + recipe)
    (report,) = reports()
    assert report["labels"]["deployment"] == "chat" and report["url"] in done.stdout + done.stderr
    assert done.returncode == ("kubectl" in recipe)  # Only that pod has crashed.


def test_the_curl_recipe_loses_none_of_ten_simultaneous_reports(shell, sh, reports):
    jobs = []
    for number in range(10):
        (shell.folder / str(number)).mkdir()
        shell.write(f"{number}/server.log", f"INFO job {uuid.uuid4()}\n" + shell.read("bad.log"))
        jobs.append(shell.start(*sh, f"cd {number}\n" + shell_block("ci.md", "curl")))
    answers = [json.loads(job.communicate(timeout=120)[0]) for job in jobs]
    assert [job.returncode for job in jobs] == [0] * 10
    assert len(reports()) == len({answer["url"] for answer in answers}) == 10
    for answer in answers:
        assert answer["action"] == "change-config" and "KV cache" in answer["cause"] and "40960" in answer["fix"]


def test_the_curl_recipe_fails_and_says_why_when_the_upload_is_refused(shell, sh, server):
    shell.sign_in(server.url, "revoked")
    done = shell.run(*sh, shell_block("ci.md", "curl"))
    assert done.returncode == 1 and json.loads(done.stdout)["status"] == 401


@pytest.mark.parametrize(
    ("log", "answer"),
    [(WORTH_A_RETRY, (0, "Worth another try\n")), ("bad.log", (0, "")), ("good.log", (0, "")), (None, (2, ""))],
    ids=["retry", "failed", "healthy", "missing"],
)
def test_the_retry_snippet_reaches_its_decision(shell, sh, log, answer):
    (shell.folder / "server.log").unlink()
    if log:
        shell.write("server.log", shell.read(log) if log.endswith(".log") else log)
    done = shell.run(*sh, shell_block("ci.md", "Worth another try"))
    assert (done.returncode, done.stdout) == answer
