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
