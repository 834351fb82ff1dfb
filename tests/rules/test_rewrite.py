import json
import subprocess

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.rules.building import diagnosed, fix, rule, run
from triage.analysis.launch import find_launches
from triage.analysis.launch.forms import render_change
from triage.analysis.launch.rewrite import Edits, corrected_command

IMAGE = "vllm/vllm-openai:v0.9.1"


def corrected(text, **edits):
    (launch,) = find_launches([(1, text)])
    return corrected_command(launch, Edits(launch.engine, **edits))


@pytest.mark.parametrize(
    ("before", "edits", "after"),
    [
        ("vllm serve m/a -tp 8 --port 1", {"args": {"tensor_parallel_size": 4}},
         "vllm serve m/a --tensor-parallel-size 4 --port 1"),
        ("vllm serve m/a --enforce-eager --port 1", {"args": {"enforce_eager": None}}, "vllm serve m/a --port 1"),
        ("vllm serve m/a", {"args": {"model": "m/b"}}, "vllm serve m/b"),
        ("vllm serve m/a --enable-prefix-caching", {"args": {"enable_prefix_caching": False}},
         "vllm serve m/a --no-enable-prefix-caching"),
        ("text-generation-launcher --port 1", {"args": {"sharded": False}},
         "text-generation-launcher --port 1 --sharded false"),
        ("A=1 nohup vllm serve m/a > log &", {"env": {"A": "2", "B": "x y"}}, "B='x y' A=2 nohup vllm serve m/a"),
        ("vllm serve m/a --speculative-model [ngram] --host [::]", {"args": {"port": 1}},
         "vllm serve m/a --speculative-model '[ngram]' --host '[::]' --port 1"),
        ("vllm serve m/a", {"env": {"A": None}}, "env -u A vllm serve m/a"),
        ("apptainer exec -e --env A=1 m.sif vllm serve m/a", {"env": {"A": None, "B": "1"}},
         "apptainer exec -e m.sif env B=1 vllm serve m/a"),
        ("sudo vllm serve m/a", {"env": {"A": "1"}}, "sudo env A=1 vllm serve m/a"),
        (f"docker run --env=A=1 --shm-size 1g {IMAGE}", {"env": {"A": "2"}, "container": {"shm_size": "8g"}},
         f"docker run -e A=2 --shm-size 8g {IMAGE}"),
        (f"docker run -v $(pwd):/m -v ~/c:/c -p $P:80 {IMAGE} $MORE", {"container": {"ipc": "host"}},
         f'docker run -v "${{PWD}}":/m -v ~/c:/c -p "$P":80 --ipc=host {IMAGE} $MORE'),
        ("HF_TOKEN=[redacted] vllm serve m/a --api-key [redacted]", {"args": {"port": 1}},
         'HF_TOKEN="${HF_TOKEN:?}" vllm serve m/a --api-key "${API_KEY:?}" --port 1'),
        ("llm = LLM('m/a', dtype=args.dtype, seed=1)", {"args": {"seed": None, "enforce_eager": True}},
         "LLM(model='m/a', dtype=args.dtype, enforce_eager=True)"),
    ],
)  # fmt: skip
def test_the_whole_command_is_corrected(before, edits, after):
    assert corrected(before, **edits) == after


@pytest.mark.parametrize(
    "text",
    [
        "vllm serve m/a --port $(touch x)",
        'vllm serve m/a --port "`touch x`"',
        "vllm serve m/a --port ${X:-$(touch x)}",
        "vllm serve m/a --port 1 [...]",
        "vllm serve m/a --port 'cut off",
        f"docker run --entrypoint bash {IMAGE} -c 'touch x; vllm serve m/a'",
        f"docker run --gpus all {IMAGE} bash",
        "llm = LLM(model=__import__('os').system('touch x'))",
        "llm = LLM(model='m/a',",
        "$ ollama run tiny:7b",
        "vllm serve m/a --speculative-config {method: ngram, n: 3}",
        "vllm serve m/a --speculative-config {'method': 'ngram', 'n': 3}",
        'vllm serve m/a --speculative-config {"method": "ngram", "n": $N}',
        'vllm serve m/a --speculative-config {"method": "ngram",',
        "vllm serve m/a --chat-template {{ messages }}",
        "vllm serve m/a --seed 4 2",
    ],
)
def test_no_command_is_given_where_it_would_be_unsafe_or_wrong(text):
    assert corrected(text, args={"seed": 1}) is None


def test_no_command_is_given_that_would_read_back_otherwise():
    assert corrected("vllm serve --served-model-name a --enforce-eager m/a", args={"enforce_eager": None}) is None
    assert corrected("vllm serve m/a", args={"revision": "--trust-remote-code"}) is None


def arguments_in(shell, command):
    script = f'vllm() {{ printf "%s\\0" "$@"; }}; {command}'
    return subprocess.run([shell, "-c", script], capture_output=True, text=True, check=True).stdout.split("\0")[:-1]


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize("logged", ["--speculative-config {}", "--speculative-config={}", '--speculative-config "{}"'])
@pytest.mark.parametrize(
    "value",
    [
        '{"method": "ngram", "n": 3}',
        '{"method":"ngram","n":3}',
        """{"a": {"b": [1, 2]}, "c": "it's --x; <y> | z # $(touch x) \\" }"}""",
        '["*"]',
        "[1, 2, 4]",
    ],
)
def test_json_that_lost_its_quotes_reaches_the_engine_whole(shell, logged, value):
    command = corrected(f"vllm serve m/a {logged.format(value)} --port 1 > log", args={"seed": 1})
    given = [f"--speculative-config={value}"] if "=" in logged else ["--speculative-config", value]
    assert arguments_in(shell, command) == ["serve", "m/a", *given, "--port", "1", "--seed", "1"]


def test_json_that_lost_its_quotes_is_read_across_lines_and_before_the_model():
    lines = ["vllm serve --speculative-config {", '  "method": "ngram",', '  "n": 3', "} m/a"]
    (launch,) = find_launches(list(enumerate(lines, 1)))
    assert launch.args == {"speculative_config": {"method": "ngram", "n": 3}, "model": "m/a"}


@pytest.mark.parametrize("given", ['--compilation-config {"level": 3}', "--compilation-config.level 3"])
def test_a_fix_to_one_key_of_a_json_value_keeps_the_others(given):
    rules = [
        rule(
            when={"engine": "vllm", "error": "valve"},
            fixes=[fix(set={"compilation_config": {"cudagraph_mode": "NONE"}})],
        )
    ]
    (offered,) = diagnosed(rules, run(launch=f"vllm serve m/a {given}")).matches[0].fixes
    assert arguments_in("sh", offered.command)[2:] == ["--compilation-config", '{"level": 3, "cudagraph_mode": "NONE"}']


SHELL_TEXT = st.lists(st.sampled_from([*"'\"\\ ;&|<>(){}$`*?!#~=a", "$(touch x)", "touch x", "$A"]), max_size=8).map(
    "".join
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(typed=SHELL_TEXT, value=SHELL_TEXT)
def test_a_real_shell_runs_nothing_from_the_log(tmp_path_factory, typed, value):
    folder = tmp_path_factory.mktemp("shell")
    for launch in find_launches([(1, f"$ vllm serve m/a --tokenizer {typed}")]):
        command = corrected_command(launch, Edits("vllm", {"revision": value}))
        if command:
            script = f'vllm() {{ printf %s "${{@: -1}}"; }}; {command}'
            done = subprocess.run(["bash", "-c", script], cwd=folder, capture_output=True, text=True, check=True)
            assert done.stdout == value
    assert not list(folder.iterdir())


EDITS = Edits("vllm", {"max_model_len": 8192}, {"A": "1"}, {"shm_size": "8g"})


def test_the_change_comes_in_the_form_of_the_launch():
    assert render_change(Edits("vllm", EDITS.args, EDITS.env), "shell") == "A=1 --max-model-len 8192"
    assert render_change(EDITS, "docker") == "--shm-size 8g -e A=1 --max-model-len 8192"
    assert render_change(Edits("vllm", EDITS.args, EDITS.env), "python") == 'os.environ["A"] = "1"\nmax_model_len=8192'
    compose = yaml.safe_load(render_change(EDITS, "compose"))
    assert compose == {"command": "--max-model-len 8192", "environment": ["A=1"], "shm_size": "8g"}
    pod = yaml.safe_load(render_change(EDITS, "kubernetes"))
    assert (pod["args"], pod["env"]) == (["--max-model-len", "8192"], [{"name": "A", "value": "1"}])
    assert pod["volumes"][0]["emptyDir"] == {"medium": "Memory", "sizeLimit": "8Gi"}


PIECES = [
    "vllm serve ",
    "docker run ",
    "env:",
    "args:",
    "- ",
    "image: ",
    "LLM(",
    "--",
    "-e ",
    "export ",
    "name: ",
    "\n",
]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from([*PIECES, *"a=\\'\"[]{}()|:$ 1", "\n  ", "-c ", "--entrypoint "]), max_size=25))
def test_any_text_can_be_read(pieces):
    for launch in find_launches(list(enumerate("".join(pieces).split("\n"), 1))):
        assert launch.line <= launch.end_line
        json.dumps(launch.args, allow_nan=False)
        corrected_command(launch, EDITS)
