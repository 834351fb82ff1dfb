import io
import json

import pytest

from tests.support.logs import crash_log, healthy_log, unknown_crash_log
from triage.analysis.changes import Change
from triage.analysis.rules import diagnose, load_rules
from triage.cli.briefing import facts_and_files
from triage.formats.brief import MAX_CHARS, Brief, read_excerpt, render_brief
from triage.resources import resource_dir

STEP = "INFO 03-02 09:20:00 [loggers.py:127] Avg prompt throughput: {}.0 tokens/s, Running: 7 reqs\n"
CLUE = "INFO 03-02 09:20:01 [lora.py:88] Swapped in the adapter harbour-pilot\n"
CRASH = unknown_crash_log().split("...\n")[1]


def brief_of(*logs, expired=False, limit=MAX_CHARS, **extras):
    named = [(f"{index}.log", io.BytesIO(log.encode())) for index, log in enumerate(logs)]
    facts, files = facts_and_files(named)
    diagnosis = diagnose(facts, load_rules())
    return render_brief(Brief(diagnosis, read_excerpt(diagnosis, None if expired else files), **extras), limit)


def busy_log(steps=40_000):
    half = "".join(map(STEP.format, range(steps // 2)))
    rare = "INFO 03-02 09:18:00 [tuner.py:9] The kernel table was rebuilt\n"
    return healthy_log() + half + rare + half + CLUE + CRASH


def test_a_short_paste_is_quoted_whole():
    log = crash_log() + "It only happens on Tuesdays.\n"
    brief = brief_of(log)
    for number, line in enumerate(log.splitlines(), 1):
        assert f"\n{number}| {line}\n" in brief


def test_a_huge_log_keeps_the_cause_what_led_to_it_and_what_is_rare():
    log = busy_log()
    brief, last = brief_of(log), log.count("\n")
    assert len(log) > 3_000_000 and len(brief) <= MAX_CHARS
    assert f"\n{last}| RuntimeError: the lighthouse keeper overslept\n" in brief
    assert "kv_cache_utils.py:699 in check_memory: raise error" in brief
    assert "Swapped in the adapter harbour-pilot" in brief
    assert "throughput: 19999.0" in brief
    assert "The kernel table was rebuilt" in brief
    assert "vLLM 0.11.0" in brief and "max_model_len=16384" in brief


def test_carriers_do_not_eat_the_room():
    lines = busy_log(400).splitlines(keepends=True)
    brief = brief_of(
        "".join(json.dumps({"log": line, "stream": "stderr", "time": "2026-03-02T09:20:00Z"}) + "\n" for line in lines)
    )
    assert "harbour-pilot" in brief and "stderr" not in brief


def test_a_dump_gives_the_settings_that_differ_from_their_defaults():
    padding = ", ".join(f"spare_{index}=None" for index in range(1500))
    dump = f"[2026-03-02 09:14:01] server_args=ServerArgs(model_path='a/b', {padding}, tp_size=4, dp_size=1)\n"
    brief = brief_of(dump + "RuntimeError: the lighthouse keeper overslept\n")
    setup = brief.partition("## Log")[0]
    assert "tp_size=4" in setup and "dp_size" not in setup and "spare_" not in setup


def test_a_rival_error_far_from_the_cause_is_quoted_with_its_role():
    rival = "ERROR 03-02 09:16:00 [cache.py:4] OSError: the side cache is read-only\n"
    rival += healthy_log().splitlines(keepends=True)[-1] * 3
    brief = brief_of(healthy_log() + rival + busy_log().removeprefix(healthy_log()))
    log, reading = brief.split("## Shard Triage's reading")
    assert "the side cache is read-only" in log
    assert "Line 8, taken as unrelated or survived" in reading


def test_changes_and_the_teams_word_are_in_it():
    brief = brief_of(crash_log(), changes=[Change("args", "max_model_len", 8192, 131072)], team=["Note: ask Ines."])
    assert "max_model_len: 8192 -> 131072" in brief and "Note: ask Ines." in brief


def test_an_expired_log_still_gives_its_traceback():
    brief = brief_of(busy_log(400), expired=True)
    assert "no longer at hand" in brief and "in check_memory: raise error" in brief


@pytest.mark.parametrize("steps", [0, 400])
def test_secrets_prompts_and_runner_commands_stay_out(steps):
    secret = "hf_" + "Zq7Lm2Xw9Kd4Rt6Vb8Nc3Hy5Js1Pf0GaUe"[::-1]
    lines = (
        f"export HF_TOKEN={secret}\n"
        "INFO 03-02 09:20:00 [logger.py:41] Received request c1: prompt: 'my diary, page one', params: n=1\n"
        "see ##[error]this \x07\n"
    )
    brief = brief_of(busy_log(steps).replace(CLUE, lines))
    assert "params: n=1" in brief
    assert secret not in brief and "my diary" not in brief and "##[" not in brief and "\x07" not in brief


@pytest.mark.parametrize("limit", [MAX_CHARS, 3000])
def test_nothing_makes_it_longer_than_its_limit(limit):
    flags = " ".join(f"--flag-{chr(97 + n % 26)}{n} {'v' * 300}" for n in range(200))
    log = f"vllm serve a/b {flags}\n" + unknown_crash_log("wide " * 30_000)
    changes = [Change("args", f"name_{n}", "x" * 500, "y" * 500) for n in range(100)]
    brief = brief_of(log, *[healthy_log()] * 30, limit=limit, changes=changes, team=["word " * 900] * 50)
    assert len(brief) <= limit


def test_each_sample_log_has_its_cause_quoted():
    for path in sorted(resource_dir("fixtures", "logs").glob("*/*.log"))[::4]:
        facts, files = facts_and_files([(path.name, io.BytesIO(path.read_bytes()))])
        diagnosis = diagnose(facts, load_rules())
        brief = render_brief(Brief(diagnosis, read_excerpt(diagnosis, files)), 4000)
        assert len(brief) <= 4000
        assert not diagnosis.root_cause or f"\n{diagnosis.root_cause.line}| " in brief, path


def test_it_says_what_is_known_of_the_release():
    log = "$ vllm serve Qwen/Qwen3-32B --worker-use-ray\ntransformers==4.40.0\n" + unknown_crash_log(
        "AfmoeForCausalLM is not known"
    )
    brief = brief_of(log)
    assert "Release 0.11.0 is of 2025-10-" in brief and "torch==2.8.0" in brief
    assert "Installed, but not as it requires: transformers 4.40.0" in brief
    assert "AfmoeForCausalLM is in releases >=0.11.1" in brief
    assert "This release has no --worker-use-ray" in brief


def test_the_engines_own_frames_outlast_a_deep_library():
    def frame(path, name):
        return f'  File "/opt/venv/lib/python3.12/site-packages/{path}.py", line 7, in {name}\n    {name}()\n'

    library = "".join(frame(f"torch/_inductor/pass_{number}", "lower") for number in range(200))
    stack = frame("vllm/model_executor/models/harbour", "forward_beacon") + library
    assert "forward_beacon" in brief_of(
        healthy_log() + f"Traceback (most recent call last):\n{stack}KeyError: 'lamp'\n"
    )
