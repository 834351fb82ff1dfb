"""Floods, crash loops and endless lines keep the answer."""

import pytest

from benchmarks.logs import KINDS, MB, pieces
from benchmarks.logs import ROUTINE as ROUTINE_KINDS
from tests.analysis.logs import SERVED, VLLM_READY, VLLM_START, VLLM_WRAPPER, traceback
from triage.analysis.stages import facts_of_text

ROUTINE = f"{SERVED}\n" * 20_000
FAULT = traceback("RuntimeError: CUDA error: an illegal memory access was encountered")


def test_repeats_that_are_not_read_are_still_counted():
    flood = "".join(f"{traceback(f'TypeError: request {number} is odd')}\n{SERVED}\n" for number in range(20_000))
    facts = facts_of_text(f"{VLLM_READY}\n{flood}")
    assert facts.deciding_run.outcome == "healthy"
    assert sum(event.count for event in facts.events if "is odd" in event.summary) == 20_000


def test_a_new_error_in_a_flood_is_found_with_its_frames():
    flood = f"{traceback('TypeError: the request is odd')}\n{SERVED}\n" * 10_000
    failure = facts_of_text(f"{VLLM_READY}\n{flood}{FAULT}\n{flood}").deciding_run.failure
    assert (failure.cause.category, failure.cause.line) == ("gpu-fault", 2 + 50_000 + 4)
    assert failure.frames == ["/srv/app/model.py in forward"]


def test_each_run_of_a_long_crash_loop_has_its_cause():
    run = f"{VLLM_READY}\n{ROUTINE[: len(ROUTINE) // 4]}{FAULT}\n{VLLM_WRAPPER}\n"
    runs = facts_of_text(run * 8 + VLLM_START).runs
    assert [run.failure and run.failure.cause.category for run in runs] == ["gpu-fault"] * 8 + [None]


def test_the_end_of_one_giant_line_counts():
    facts = facts_of_text("tick " * 700_000 + "\r" + FAULT.replace("\n", " ") + "\n")
    assert facts.deciding_run.failure.cause.category == "gpu-fault"


def test_a_flood_of_different_warnings_does_not_push_out_the_crash(monkeypatch):
    monkeypatch.setenv("TRIAGE_MAX_EVENTS", "20")
    words = ["".join(chr(103 + int(digit)) for digit in str(number)) for number in range(500)]
    flood = "".join(f"WARNING 03-02 08:00:02 [x.py:1] Option {word} is unused\n" for word in words)
    facts = facts_of_text(f"{VLLM_START}\n{flood}{FAULT}\n{flood}")
    assert len(facts.events) == 20
    assert [event.kind for event in facts.events if event.role == "root_cause"] == ["traceback"]
    assert len(facts.notices) == 2


@pytest.mark.parametrize("name", [*ROUTINE_KINDS, "warnings"])
def test_the_benchmarks_logs_keep_their_crash(name):
    text = b"".join(pieces(KINDS[name], 4 * MB)).decode()
    first, second = facts_of_text(text).runs
    assert (first.failure.cause.category, second.outcome) == ("gpu-fault", "healthy")
    assert "illegal memory access" in text.split("\n")[first.failure.cause.line - 1]


def unique_words(count):
    return ["".join(chr(103 + int(digit)) for digit in str(number)) for number in range(count)]


def test_a_flood_of_errors_that_all_differ_does_not_push_out_one_of_another_kind():
    flood = "".join(f"{traceback(f'RuntimeError: {word} is odd')}\n{SERVED}\n" for word in unique_words(3000))
    middle = flood.index("Traceback", len(flood) // 2)
    facts = facts_of_text(f"{VLLM_READY}\n{flood[:middle]}{FAULT}\n{flood[middle:]}")
    assert facts.deciding_run.failure.cause.category == "gpu-fault"
    assert "are left out" in facts.notices[0]


def test_a_repeated_readiness_line_counts_again_after_an_error():
    idle = "main: model loaded\n" * 20_000
    run = facts_of_text(f"{idle}{traceback('TypeError: the request is odd')}\n{ROUTINE}{idle}{ROUTINE}")
    assert [event.reason for event in run.events if "is odd" in event.summary] == ["The server became ready after it."]


def test_the_middle_of_a_log_without_line_ends_counts():
    added = "INFO 03-02 08:00:02 [async_llm.py:316] Added request cmpl-7d1.\n" * 40_000
    facts = facts_of_text(f"{VLLM_READY}\n{added}{FAULT}\n{added}".replace("\n", " "))
    assert facts.deciding_run.failure.cause.category == "gpu-fault"
