"""Whatever a sample log is wrapped in or exported as, its cause and its fingerprint stay."""

import io
import os
import random

import pytest

from tests.intake import exporting, wrappings
from triage.analysis.stages import analyze_streams
from triage.resources import resource_dir

LOGS = sorted((resource_dir("fixtures") / "logs").glob("*/*.log"))
SEED = int(os.environ.get("WRAPPING_SEED", "0"))
LOGS_FOR_EACH = int(os.environ.get("WRAPPING_LOGS", "5"))

FORMS = {
    **{"+".join(steps): lambda text, steps=steps: wrappings.wrap(text, steps, SEED) for steps in wrappings.ALL},
    **{
        name: lambda text, write=write: write(exporting.rows_of(text, newest_first=True)).encode()
        for name, write in exporting.EXPORTS.items()
    },
    "notebook": lambda text: exporting.notebook(text).encode(),
    "stern": lambda text: exporting.stern(text).encode(),
}


def answer(data):
    diagnosis = analyze_streams([("server.log", io.BytesIO(data))])
    cause = diagnosis.root_cause
    return diagnosis.outcome, cause and (cause.type, cause.message.split("\n")[0].split()), diagnosis.fingerprint


@pytest.fixture(scope="module")
def answers():
    return {path: answer(path.read_bytes()) for path in LOGS}


@pytest.mark.parametrize("form", FORMS)
def test_same_answer(form, answers):
    # Three lines share a time, so a shorter log has no order to find.
    logs = [path for path in LOGS if path.read_bytes().count(b"\n") > 3]
    chosen = random.Random(f"{SEED} {form}").sample(logs, min(LOGS_FOR_EACH, len(logs)))
    found = {path: answer(FORMS[form](path.read_bytes().decode())) for path in chosen}
    assert found == {path: answers[path] for path in chosen}


@pytest.mark.parametrize("quoting", wrappings.QUOTINGS)
def test_lines_that_are_each_in_quotes_are_read(quoting, answers):
    logs = [path for path in LOGS if path.parent.name in ("vllm", "sglang") and path.read_bytes().count(b"\n") > 19]
    found = {path: answer(wrappings.QUOTINGS[quoting](path.read_bytes().decode()).encode()) for path in logs}
    assert found == {path: answers[path] for path in logs}


SUPERVISORS = {
    "diff": lambda index: "+",
    "heroku": lambda index: f"2026-01-05T09:00:{index % 60:02}.120000+00:00 app[web.1]: ",
    "pm2": lambda index: "0|llm      | ",
    "airflow": lambda index: "[2026-01-05, 09:00:01 UTC] {pod_manager.py:471} INFO - [base] ",
    "a counter": lambda index: f"+{index * 7}ms serve> ",
    "a padded clock": lambda index: f"[{index * 3.7:8.1f}s] ",
    "grep -n with context": lambda index: f"{index + 1}{':-'[index % 5 > 0]}",
    "a level for each stream": lambda index: ("[INFO] runner stdout: ", "[ERROR] runner stderr: ")[index % 2],
}


@pytest.mark.parametrize("supervisor", SUPERVISORS)
def test_a_prefix_that_nothing_knows_is_learnt(supervisor, answers):
    logs = [path for path in LOGS if path.parent.name in ("vllm", "sglang") and path.read_bytes().count(b"\n") > 9]
    relay = wrappings.prefixed(SUPERVISORS[supervisor])
    found = {path: answer(relay(path.read_bytes().decode(), None).encode()) for path in logs}
    assert found == {path: answers[path] for path in logs}


def test_a_programs_own_prefix_keeps_its_level():
    lines = [f"2026-01-05 09:00:{second:02} [INFO] shop: loading item {second}" for second in range(30)]
    lines += ["2026-01-05 09:01:00 [INFO] shop: Traceback (most recent call last):", '  File "a.py", line 1, in f']
    assert answer("\n".join([*lines, "    f()", "KeyError: 'fin'"]).encode())[0] == "inconclusive"
