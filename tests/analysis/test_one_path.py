"""Properties of the one path: what is passed over never changes an answer, and a run's answer is its own."""

import io
import random
from dataclasses import replace
from itertools import permutations

import pytest

from tests.analysis.logs import SERVED, VLLM_READY, VLLM_START, VLLM_WRAPPER, cause_of, run_of, traceback
from triage.analysis.catalog import Meaning, all_signs
from triage.analysis.lines.worth import TO_SHAPE, Worth, has_anchor, judge
from triage.analysis.rules import diagnose, load_rules
from triage.analysis.stages import analyze_streams, facts_of_text
from triage.resources import resource_dir

LOGS = {f"{path.parent.name}/{path.stem}": path for path in sorted(resource_dir("fixtures", "logs").glob("*/*.log"))}
IDLE = (
    "INFO 03-02 08:00:09 [loggers.py:123] Engine 000: Avg prompt throughput: 0.0 tokens/s, "
    "Avg generation throughput: 0.0 tokens/s, Running: 0 reqs"
)
ROUTINE = (
    'INFO:     10.4.0.{0}:5{0} - "GET /metrics HTTP/1.1" 200 OK',
    "2025-03-02 08:00:{0} INFO sidecar: scraped {0} series",
    "DEBUG: queue depth {0}, cache use 3{0}.5%",
)
ECC = traceback("RuntimeError: CUDA error: uncorrectable ECC error encountered")


def diagnosis_of(text):
    return analyze_streams([("log", io.BytesIO(text.encode()))])


def answer_of_run(run):
    cause = run.root_cause and (run.root_cause.type, run.root_cause.message, run.root_cause.category)
    return run.outcome, run.engine, cause, run.fingerprint, [match.rule for match in run.matches]


def answer(text):
    found = diagnosis_of(text)
    return [answer_of_run(run) for run in found.runs], found.phase, found.args, found.backend, found.environment


def idle(kilobytes):
    return "\n".join([IDLE] * (kilobytes * 1024 // len(IDLE)))


@pytest.mark.parametrize("name", LOGS)
def test_routine_lines_added_anywhere_change_no_answer(name):
    text, rng = LOGS[name].read_text(), random.Random(name)
    lines = text.split("\n")
    # Only a logger's records can stand anywhere: nothing is written into the middle of a typed command.
    places = [index for index in range(len(lines)) if not lines[index - 1].endswith("\\")]
    for most in (1, 3, 40, 12_000):
        padded = list(lines)
        for index in sorted(rng.sample(places, k=len(places) if most < 10 else 2), reverse=True):
            padded[index:index] = [rng.choice(ROUTINE).format(rng.randrange(10, 60)) for _ in range(most)]
        assert answer("\n".join(padded)) == answer(text), most


def starts_itself(path):
    events = diagnosis_of(path.read_text()).events
    return any(event.reason == "The launch begins." and event.data["run"] == 0 for event in events)


def test_runs_joined_end_to_end_each_keep_their_own_answer():
    texts = {name: path.read_text() for name, path in LOGS.items() if starts_itself(path)}
    alone = {name: answer(text)[0] for name, text in texts.items()}
    pairs = random.Random(0).sample(list(permutations(texts, 2)), 150)
    assert len(texts) > 20
    assert [(a, b) for a, b in pairs if answer(texts[a] + texts[b])[0] != alone[a] + alone[b]] == []


def test_a_repeated_run_gets_the_matches_that_it_would_get_alone():
    for text in (path.read_text() for path in LOGS.values() if starts_itself(path)):
        facts = facts_of_text(text * 3 + text.replace("Llama", "Other") + text)
        alone = [diagnose(replace(facts, runs=[run]), load_rules()).runs[0] for run in facts.runs]
        assert diagnose(facts, load_rules()).runs == alone


@pytest.mark.parametrize("kilobytes", [0, 400, 600, 2500])
def test_size_changes_no_verdict(kilobytes):
    survived = traceback("TypeError: the request is odd")
    assert run_of(VLLM_READY, idle(kilobytes), survived, *[SERVED] * 50, idle(kilobytes)).outcome == "healthy"
    assert run_of(idle(kilobytes), "vLLM Version: 0.9.1", idle(kilobytes), ECC).engine.version == "0.9.1"


@pytest.mark.parametrize("count", [0, 20_000])
def test_a_log_with_its_newest_line_first_is_turned_at_any_size(count):
    lines = [*VLLM_READY.split("\n"), *[IDLE] * count, SERVED, *ECC.split("\n"), *[IDLE] * count]
    stamped = [f"2025-03-02T{at // 3600:02}:{at // 60 % 60:02}:{at % 60:02}Z {line}" for at, line in enumerate(lines)]
    cause = cause_of(*reversed(stamped))
    assert (cause.category, cause.line) == ("gpu-fault", count + 1)


def test_a_crash_loop_is_counted_whole():
    facts = facts_of_text(f"{VLLM_START}\n{ECC}\n{VLLM_WRAPPER}\n" * 5000)
    assert facts.notices == ["The log holds 5,000 runs; only the last 100 are listed."]
    assert [run.failure.cause.line for run in facts.runs] == list(range(4900 * 6 + 5, 5000 * 6, 6))


def test_an_error_that_all_ranks_print_names_them_all():
    crash = traceback("RuntimeError: the cache is odd")
    cause = cause_of(*(f"[2025-03-02 08:00:01 TP{rank}] Scheduler hit an exception: {crash}" for rank in range(8)))
    assert (cause.process, cause.ranks) == ("TP0", list(range(8)))


@pytest.mark.parametrize(
    ("usual", "fatal", "category"),
    [
        ("NVRM: Xid (PCI:0000:3b:00): 13, pid=7", "NVRM: Xid (PCI:0000:3b:00): 79, pid=7", "gpu-fault"),
        ("worker exited with code 000", "worker exited with code 137", "host-memory"),
    ],
)
def test_a_number_still_decides_among_lines_of_one_shape(usual, fatal, category):
    cause = cause_of(*[usual] * 5, fatal, *[usual] * 5)
    assert (cause.line, cause.category) == (6, category)


def test_a_status_decides_among_lines_of_one_shape():
    answered = "srv  log_server_r: request: POST /v1/completions 10.0.0.200 {}".format
    error = traceback("TypeError: the request is odd")
    assert run_of("main: model loaded", answered(200), error, *[answered(500)] * 5).outcome == "failed"
    assert run_of("main: model loaded", error, *[answered(500)] * 3, answered(200)).outcome == "healthy"


def test_no_line_that_tells_something_lacks_an_anchor():
    examples = [sign.example.encode() for sign in all_signs() if sign.meaning is not Meaning.IGNORE]
    lines = {*examples, *(line for path in LOGS.values() for line in path.read_bytes().split(b"\n"))}
    quiet = [line for line in lines if not has_anchor(line.translate(TO_SHAPE))]
    assert len(quiet) > 50
    assert [line for line in quiet if judge([line])[0].code > Worth.PLAIN] == []


def test_a_log_reads_the_same_whatever_was_read_before():
    note = "the cache folder is on a slow disk"  # In no other test, so its shape is new at first.
    bars = "".join(f"Loading safetensors checkpoint shards: {done}0% Completed | {done}/9\n" for done in range(1, 9))
    text = f"UserWarning: slow\nERROR: lock is stale\n{note}\nWARNING: going on\n{note}\n{bars}"
    assert diagnosis_of(text) == diagnosis_of(text)


def test_a_progress_bar_and_the_record_on_its_line_are_counted_apart():
    bar = "\rLoading safetensors checkpoint shards:  50% Completed | 2/4 [00:03<00:03,  1.52s/it]"
    events = diagnosis_of("\n".join([VLLM_START, *[bar + SERVED] * 6, *[SERVED] * 5, bar + SERVED])).events
    assert {event.data.get("phase"): event.count for event in events if event.count > 1} == {"load": 7, "serving": 12}
