"""Arguments, backend and environment."""

import pytest

from tests.analysis.logs import VLLM_START, run_of, traceback
from triage.analysis.lines.readiness import is_ready_line
from triage.analysis.stages import facts_of_text

TGI = "2025-06-17T16:20:01.204518Z  INFO text_generation_launcher: "


def test_a_rust_dump_gives_json_types_and_the_line_of_each():
    run = run_of(
        TGI + "Args {",
        'model_id: "acme/x",',
        "cuda_graphs: Some(",
        "[",
        "1,",
        "],",
        "),",
        "quantize: Some(",
        "BitsandbytesNf4,",
        "),",
        "revision: None,",
        "}",
    )
    assert run.args == {"model_id": "acme/x", "cuda_graphs": [1], "quantize": "bitsandbytes-nf4", "revision": None}
    assert run.origins["args.quantize"].line == 8


def test_a_python_dump_keeps_what_is_no_literal_as_text():
    run = run_of(
        "INFO 03-02 08:00:01 api_server.py:9] args: Namespace(model='a, b', size=1e999, pool=Pool(n=2), "
        "extra={'k': (1, 2)})"
    )
    assert run.args == {"model": "a, b", "size": "1e999", "pool": "Pool(n=2)", "extra": {"k": [1, 2]}}


@pytest.mark.parametrize(
    ("line", "attention"),
    [
        ("Using Flash Attention backend on V1 engine.", "flash_attn"),
        ("Using Triton backend on V1 engine.", "triton_attn"),
        ("Using AttentionBackendEnum.TRITON_ATTN backend.", "triton_attn"),
        ("Using FLASHINFER attention backend out of potential backends: ['FLASHINFER', 'FLASH_ATTN']", "flashinfer"),
        ("Using backend AttentionBackendEnum.FLASH_ATTN for vit attention", None),
        ("Using TRITON backend for Unquantized MoE", None),
    ],
)
def test_the_attention_backend_is_the_one_chosen(line, attention):
    assert run_of(VLLM_START, f"INFO 03-02 08:00:05 [cuda.py:1] {line}").backend.get("attention") == attention


def test_a_fallback_is_an_event_with_its_stated_reason():
    line = "Forcing attention to 'paged' because head dim is not supported by flashinfer"
    facts = facts_of_text(TGI + line)
    assert [(event.summary, event.data["fallback"]) for event in facts.events] == [(line, True)]
    assert facts.runs[0].backend == {"attention": "paged"}


def test_settings_quoted_after_the_crash_are_not_the_runs():
    run = run_of(
        TGI + 'Args { model_id: "acme/x", num_shard: None }',
        TGI + "Using attention flashinfer - Prefix caching true",
        traceback("ValueError: it cannot be done"),
        "It works for me:",
        "$ text-generation-launcher --model-id acme/y --num-shard 4",
        TGI + "Using attention paged - Prefix caching 0",
    )
    assert (run.args, run.backend["attention"]) == ({"model_id": "acme/x", "num_shard": None}, "flashinfer")


def test_the_machine_from_nvidia_smi_and_collect_env():
    environment = run_of(
        "| NVIDIA-SMI 550.54.15    Driver Version: 550.54.15    CUDA Version: 12.4     |",
        "|   0  NVIDIA L4                      Off |   00000000:31:00.0 Off |      0 |",
        "|   1  NVIDIA L4                      On  |   00000000:32:00.0 Off |      0 |",
        "PyTorch version              : 2.6.0+cu124",
        "Python version               : 3.12.9 (main)",
        "[pip3] transformers==4.51.3",
        "NCCL_P2P_DISABLE=1",
    ).environment
    assert (environment.gpus, environment.driver, environment.cuda) == (["NVIDIA L4"] * 2, "550.54.15", "12.4")
    assert environment.packages == {"torch": "2.6.0+cu124", "transformers": "4.51.3"}
    assert (environment.python, environment.env) == ("3.12", {"NCCL_P2P_DISABLE": "1"})


@pytest.mark.parametrize(
    ("line", "ready"),
    [
        ("(APIServer pid=1) INFO:     Application startup complete.", True),
        ("[2025-09-08 11:03:20] INFO:     Application startup complete.", False),
        ("[2025-09-08 11:03:23] The server is fired up and ready to roll!", True),
        ("main: HTTP server is listening, hostname: 127.0.0.1", False),
    ],
)
def test_ready_lines(line, ready):
    assert is_ready_line(line) is ready


def test_a_word_names_the_engine_only_where_nothing_else_does():
    mention = "I installed sglang next to it."
    assert run_of(mention, traceback("KeyError: 4")).engine.name == "sglang"
    assert run_of(mention, VLLM_START, traceback("KeyError: 4")).engine.name == "vllm"


def test_a_shards_replayed_output_does_not_turn_the_clock_back():
    lines = [
        TGI.replace(" INFO", "ERROR") + "Shard complete standard error output:",
        "2025-06-17 16:01:00.913 | INFO     | server:<module>:76 - Starting",
        "CUDA Error: an illegal memory access was encountered",
    ]
    assert {event.time for event in facts_of_text("\n".join(lines)).events} == {"2025-06-17T16:20:01.204518"}


@pytest.mark.parametrize(
    ("printed", "is_its_launch"),
    [
        ("acme/x/", True),
        ("/cache/hub/models--acme--x/snapshots/0a1b", True),
        ("/cache/hub/models--acme--x-awq/snapshots/0a1b", False),
    ],
)
def test_a_launch_is_kept_when_the_engine_prints_its_model_as_a_folder(printed, is_its_launch):
    run = run_of(
        "$ vllm serve acme/x", f"INFO 06-17 16:20:01 [utils.py:233] non-default args: {{'model': '{printed}'}}"
    )
    assert (run.launch is not None) == is_its_launch


def test_a_launch_without_variables_has_no_environment_event():
    assert [event.kind for event in facts_of_text("$ vllm serve acme/x").events] == ["args"]
