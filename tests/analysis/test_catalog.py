import pytest
from msgspec import ValidationError, convert

from tests.analysis.logs import run_of
from triage.analysis.catalog import Meaning, Profile, Sign, all_signs
from triage.analysis.catalog.literals import anchors_of
from triage.analysis.check.signs import fault_of
from triage.analysis.diagnosis import Engine


def test_anchors_are_text_that_every_match_holds():
    assert anchors_of(r"^Shard \d+ crashed(?: badly and for good)?") == [" crashed"]
    assert anchors_of(r"(?:Liveness|Startup) x|colou?rless\.ok") == ["Liveness", "Startup", "rless.ok"]


@pytest.mark.parametrize("fields", [{"prefix": "x"}, {"flag_style": ["odd"]}, {"images": {"all": "x"}}])
def test_an_entry_with_an_unknown_field_or_value_does_not_load(fields):
    with pytest.raises(ValidationError, match=next(iter(fields))):
        convert({"name": "vllm", "title": "vLLM"} | fields, Profile)


def test_every_sign_fires_on_its_example():
    assert [(sign.pattern, fault) for sign in all_signs() if (fault := fault_of(sign))] == []


@pytest.mark.parametrize(
    ("meaning", "pattern", "example", "fault"),
    [
        (Meaning.CAUSE, "valve is stuck", "", "needs an `example`"),
        (Meaning.CAUSE, "valve is stuck", "the pump is dry", "does not fit"),
        (Meaning.CAUSE, r"\w+ \d+", "valve 4", "needs some plain text"),
        (Meaning.CAUSE, "(?i)valve is stuck", "VALVE IS STUCK", "none of the anchors"),
        (Meaning.CAUSE, "valve is stuck", "FutureWarning: the valve is stuck", "taken by the harmless sign"),
        (Meaning.READY, "valve is open", "[Bug]: the valve is open", "taken by the ignore sign"),
    ],
)
def test_a_sign_that_cannot_fire_is_refused(meaning, pattern, example, fault):
    assert fault in fault_of(Sign(meaning, pattern, example, anchors=anchors_of(pattern)))


SGLANG_UP = "[2026-03-02 10:15:00] The server is fired up and ready to roll!"
VLLM = "INFO 03-02 10:15:00 [utils.py:486] "
OLLAMA = "time=2026-03-02T10:15:00.000Z level=INFO source=llama_server.go:433 msg="


@pytest.mark.parametrize(
    ("line", "version"),
    [
        ("[job] pulled rocm/sgl-dev:v0.5.4.post2-rocm700-mi35x-20260302", "0.5.4.post2"),
        ("Using lmsysorg/sglang:v0.5.7rc1-cu129 for this step", "0.5.7rc1"),
        ("Successfully installed sglang-router-0.2.1 sglang-0.5.6 uvloop-0.21.0", "0.5.6"),
        ("Processing ./dist/sglang-0.5.8-py3-none-any.whl", "0.5.8"),
        ("Using lmsysorg/sglang:latest for this step", None),
        ("Successfully installed sglang-router-0.2.1 vllm-0.11.0", None),
    ],
)
def test_the_version_comes_from_an_image_tag_pip_or_a_wheel(line, version):
    assert run_of(line, SGLANG_UP).engine == Engine("sglang", version)


def test_the_version_that_the_engine_prints_beats_a_tag():
    run = run_of(f"{VLLM}vLLM API server version 0.11.2", "Next: vllm/vllm-openai:v0.12.0")
    assert run.engine.version == "0.11.2"


def test_vllm_with_a_backend_table_and_the_rust_frontend():
    run = run_of(
        f"{VLLM}  attention |    12 | FLASHINFER | model.layers.[0-11].self_attn.attn",
        f"{VLLM}  attention |    36 | GDN_ATTN   | model.layers.[12-47].linear_attn",
        f"{VLLM}  attention |    27 | TORCH_SDPA | visual.blocks.[0-26].attn.attn",
        "INFO 03-02 10:15:09 [server/src/lib.rs:301] OpenAI server is ready to accept requests",
    )
    assert (run.outcome, run.backend["attention"]) == ("healthy", "flashinfer")


def test_a_failed_mount_has_passed_once_the_container_started():
    mount = 'Warning  FailedMount  5m  kubelet  MountVolume.SetUp failed for volume "models" : timed out'
    assert run_of(mount).outcome == "failed"
    assert run_of(mount, "Normal  Started  4m  kubelet  Container started").outcome != "failed"


def test_a_job_cancelled_by_a_signal_is_no_failure():
    cancelled = "slurmstepd: error: *** JOB 48 ON node07 CANCELLED AT 2026-03-02T11:00:00 DUE to SIGNAL Terminated ***"
    assert run_of(SGLANG_UP, cancelled, "srun: error: node07: task 0: Killed").outcome == "healthy"


def test_ollama_tells_how_llama_server_died():
    run = run_of(
        f'{OLLAMA}"llama-server started in 3.10 seconds"',
        f'{OLLAMA}"llama-server chat error" error="EOF"',
        f'{OLLAMA}"llama-server process no longer running" sys=9 string="signal: killed"',
    )
    assert (run.outcome, run.failure.cause.category) == ("failed", "host-memory")


def test_a_child_of_the_llama_cpp_router_gives_the_build_and_the_cause():
    run = run_of(
        "[41234] 0.00.070.100 I cmn  common_param: common_params_print_info: build 10412 (4f1c2ab9d) with GNU 13.3.0",
        "[41234] 0.01.200.300 E llama_model_load: error loading model: missing tensor 'output.weight'",
        "[41234] 0.01.200.900 E srv  llama_server: exiting due to model loading error",
    )
    assert run.engine == Engine("llama.cpp", "10412")
    assert "missing tensor" in run.failure.text
