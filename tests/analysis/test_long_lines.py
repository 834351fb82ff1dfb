"""Lines that once took quadratic time. The bound is CPU time, and many times what they need."""

from time import process_time

import pytest

from triage.analysis.stages import facts_of_text

LINES = {
    "escaped quotes in a dump": "non-default args: {" + '\\"' * 30_000,
    "spaces in a dump": "non-default args: {'port': 1" + " " * 60_000 + "x}",
    "digits before a rate": "1" * 60_000 + " 5 tokens/s",
    "nested wrappers": "RuntimeError: " + "Request failed during generation: " * 1800,
    "partial records without ends": "x stdout P " * 300_000,
    "keys that begin and never end": "BEGIN PRIVATE KEY " * 5000,
}


@pytest.mark.parametrize("name", LINES)
def test_a_long_line_is_read_in_linear_time(name):
    started = process_time()
    facts_of_text(f"{LINES[name]}\n" * 5 if len(LINES[name]) < 65_536 else LINES[name])
    assert process_time() - started < 5
