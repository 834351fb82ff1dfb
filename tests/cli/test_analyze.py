import json
import sys
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from triage.cli import COMMANDS, main

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1, in go\n'
TEAM_RULE = """
- id: team-licence-server
  title: The licence server is down
  category: network
  action: retry
  when: {error: 'licence server \\w+ did not answer'}
  explanation: Our wrapper asks it first.
  fixes: [{id: wait, text: Wait a minute., status: untested, source: 'https://example.org/runbook'}]
  examples: {matches: ['RuntimeError: licence server a did not answer'], misses: ['RuntimeError: no licence']}
"""


def test_a_failure_exits_1_with_cause_and_fix_in_plain_text(shell):
    done = shell.triage("analyze", "bad.log")
    assert (done.returncode, done.stderr) == (1, "")
    assert "ValueError: To serve at least one request" in done.stdout
    assert "--max-model-len 40960" in done.stdout
    assert "\x1b" not in done.stdout


@pytest.mark.parametrize(("name", "first_word"), [("good.log", "HEALTHY"), ("-", "INCONCLUSIVE")])
def test_no_failure_exits_0_and_says_so(shell, name, first_word):
    done = shell.triage("analyze", name, stdin="Some notes about lunch.\n")
    assert done.returncode == 0
    assert done.stdout.startswith(first_word) and "no failure" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["empty.log"], "empty"),
        (["weights.bin"], "binary"),
        (["gone.log"], "No such file"),
        (["."], "directory"),
        (["-", "-"], "only once"),
        (["bad.log", "--format", "yaml"], "--format"),
        ([], "Missing argument"),
    ],
)
def test_bad_input_exits_2_and_names_the_cause(shell, arguments, reason):
    shell.write("empty.log", "")
    shell.write("weights.bin", b"\x7fELF" + bytes(range(256)) * 64)
    done = shell.triage("analyze", *arguments)
    assert (done.returncode, done.stdout) == (2, "")
    assert reason in done.stderr and "Traceback" not in done.stderr


def test_each_gives_one_line_for_each_file_in_order(shell):
    done = shell.triage("analyze", "--each", "--format", "json", "bad.log", "gone.log", "good.log")
    bad, gone, good = map(json.loads, done.stdout.splitlines())
    assert (bad["outcome"], list(gone), good["outcome"], done.returncode) == ("failed", ["error"], "healthy", 2)


def test_each_gives_one_junit_document(shell):
    done = shell.triage("analyze", "--each", "--format", "junit", "bad.log", "good.log")
    assert [case.get("name") for case in ElementTree.fromstring(done.stdout).iter("testcase")] == [
        "bad.log",
        "good.log",
    ]
    assert done.returncode == 1


def test_github_gets_an_annotation_a_summary_and_outputs(shell):
    shell.write("summary", "Earlier text\n")
    env = {"GITHUB_STEP_SUMMARY": "summary", "GITHUB_OUTPUT": "outputs"}
    done = shell.triage("analyze", "--format", "github", "bad.log", env=env)
    assert "\n::error title=" in done.stdout
    assert shell.read("summary").startswith("Earlier text\n\n## Failed: ")
    assert shell.read("outputs") == "outcome=failed\naction=change-config\nurl=\n"


def test_rules_adds_a_folder_and_a_broken_rule_is_wrong_usage(shell):
    (shell.folder / "rules").mkdir()
    shell.write("rules/team.yaml", TEAM_RULE)
    log = f"{TRACEBACK}RuntimeError: licence server b did not answer\n"
    assert "The licence server is down" in shell.triage("analyze", "--rules", "rules", "-", stdin=log).stdout
    shell.write("rules/team.yaml", "- id: [")
    done = shell.triage("analyze", "--rules", "rules", "-", stdin=log)
    assert done.returncode == 2 and "team.yaml" in done.stderr


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_a_terminal_gets_colour_unless_it_declines(shell, env, coloured):
    shown = shell.on_terminal("analyze", "bad.log", stream="stdout", env=env)
    assert "FAILED" in shown and ("\x1b[" in shown) is coloured


def test_a_locale_without_unicode_still_gets_the_answer(shell):
    log = f"{TRACEBACK}ValueError: 模型 not found\n"
    done = shell.triage("analyze", "-", stdin=log, env={"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 1 and "not found" in done.stdout


def test_analyze_imports_nothing_of_the_server_or_the_client(shell):
    done = shell.run(sys.executable, "-X", "importtime", "-m", "triage", "analyze", "bad.log")
    imported = {line.rpartition("|")[2].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert done.returncode == 1 and "click" in imported
    assert not imported & {"django", "celery", "httpx", "rich", "pydantic", "psutil"}


@pytest.mark.parametrize("each", [[], ["--each"]])
def test_a_bug_of_ours_exits_3(shell, monkeypatch, each):
    monkeypatch.setattr("triage.cli.inputs.analyze_streams", lambda *_: 1 / 0)
    done = CliRunner().invoke(main, ["analyze", *each, str(shell.folder / "bad.log")])
    assert done.exit_code == 3 and "bug in Shard Triage" in done.stderr


def test_help_lists_every_command(shell):
    listed = shell.triage("--help").stdout.partition("Commands:\n")[2]
    assert [line.split()[0] for line in listed.splitlines()] == list(COMMANDS)


def test_diff_shows_the_changed_flag_and_exits_as_diff_does(shell):
    done = shell.triage("diff", "good.log", "bad.log")
    assert (done.returncode, done.stdout) == (1, "args  max_model_len: 32768 -> 131072\n")
    done = shell.triage("diff", "--format", "json", "good.log", "bad.log")
    assert json.loads(done.stdout) == [{"section": "args", "name": "max_model_len", "before": 32768, "after": 131072}]
    assert shell.triage("diff", "good.log", "good.log").returncode == 0
    assert shell.triage("diff", "good.log", "gone.log").returncode == 2


def test_a_brief_quotes_a_log_that_came_through_a_pipe(shell):
    done = shell.triage("analyze", "-", "--format", "brief", stdin=shell.read("bad.log"))
    assert done.returncode == 1
    assert done.stdout.startswith("# Incident brief") and f"1| {shell.read('bad.log').splitlines()[0]}" in done.stdout
