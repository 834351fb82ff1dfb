"""Runs the curl and `triage` examples of the README and the docs against a live server."""

import re

import pytest
import yaml

from tests.cli.examples import ROOT, code_blocks
from tests.support.requirements import program

PAGES = [ROOT / "README.md", *(ROOT / "docs" / name for name in ("command.md", "ci.md", "api.md"))]
CLIENT = re.compile(r"\bcurl |\btriage (?:analyze|upload|run|diff) ")
SET_UP = re.compile(r"^(?:make |git |cd |pip |export TRIAGE_(?:URL|TOKEN)=).*\n", re.MULTILINE)  # The test's own part.
DEFAULT_ADDRESS = re.compile(r"http://(?:127\.0\.0\.1|localhost):8000")

# Only errors count: `triage` exits with 1 for a log that shows a failure, and curl with 0 for an HTTP error.
PRELUDE = """
set -euo pipefail
triage() { command triage "$@" || [ $? -eq 1 ]; }
curl() { command curl --write-out '%{stderr}HTTP %{http_code}\\n' "$@"; }
kubectl() { if [ "$1" = logs ]; then cat bad.log; else printf 'Name: chat-0\\nRestart Count: 3\\n'; fi; }
"""


def examples():
    for page in PAGES:
        blocks = code_blocks(page, "sh", "bash", "shell")
        jobs = [job for block in code_blocks(page, "yaml") for job in yaml.safe_load(block).values()]
        blocks += ["\n".join(job["script"]) for job in jobs if isinstance(job, dict) and "script" in job]
        yield pytest.param([SET_UP.sub("", block) for block in blocks if CLIENT.search(block)], id=page.name)


@pytest.mark.parametrize("blocks", list(examples()))
def test_the_examples_work(shell, server, blocks):
    program("curl")
    program("jq")
    assert blocks
    script = DEFAULT_ADDRESS.sub(server.url, "\n".join(blocks)).replace(".venv/bin/triage", "triage")
    assert not re.search(r"https?://", script.replace(server.url, "")), "An example names a host other than the server"
    shell.sign_in(server.url, server.token("docs"))
    shell.env["TRIAGE_DATA_DIR"] = str(server.data_dir)
    (shell.folder / "fixtures").symlink_to(ROOT / "fixtures")
    for name in set(re.findall(r"(?<![\w/.-])[\w-]+\.log\b", script)) - {"good.log", "bad.log"}:
        shell.write(name, shell.read("bad.log"))

    done = shell.run("bash", "-c", PRELUDE + script)

    assert done.returncode == 0, done.stderr
    assert not re.search(r"HTTP [^2]|upload failed|on this machine|not be uploaded", done.stderr), done.stderr
    assert done.stdout.strip()
