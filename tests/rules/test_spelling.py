import pytest

from tests.rules.building import diagnosed, run

TGI = "ghcr.io/huggingface/text-generation-inference:3.2.0"


def test_a_misspelt_variable_is_renamed_in_the_command():
    (warning,) = diagnosed([], run(None, "tgi", launch=f"docker run -e PREFIX_CACHE=0 {TGI}")).warnings
    assert warning.rule == "misspelt-variable"
    assert warning.fixes[0].command == f"docker run -e PREFIX_CACHING=0 {TGI}"


@pytest.mark.parametrize(
    ("name", "meant"),
    [("NUM_SHARDS", "NUM_SHARD"), ("CUDA_VISIBLE_DEVICE", "CUDA_VISIBLE_DEVICES"), ("NCCL_DEBGU", "NCCL_DEBUG"),
     ("HUGGINGFACE_HUB_TOKEN", "HUGGING_FACE_HUB_TOKEN"), ("MAX_TOTAL_TOKEN", "MAX_TOTAL_TOKENS")],
)  # fmt: skip
def test_slips(name, meant):
    (warning,) = diagnosed([], run(None, "tgi", env={name: "1"})).warnings
    assert warning.title == f"{name} looks like a slip for {meant}"


@pytest.mark.parametrize(
    "env",
    [
        {"MODEL_DIR": "/m", "HOME": "/", "PORTS": "1", "MODEL_NAME": "a", "HF_HOST": "a", "num_shards": "2"},
        {"MASTER_PORTS": "tcp://10.0.0.1:80", "TGI_SERVICE_HOST": "10.0.0.1"},
        {"PREFIX_CACHE": "0", "PREFIX_CACHING": "0"},
    ],
)
def test_no_false_alarms(env):
    assert diagnosed([], run(None, "tgi", env=env)).warnings == []


def test_a_variable_that_the_command_reads_is_no_slip():
    launch = "export NUM_SHARDS=2\ntext-generation-launcher --num-shard $NUM_SHARDS"
    assert diagnosed([], run(None, "tgi", launch=launch)).warnings == []


def test_a_refused_flag_gets_its_nearest_name():
    error = "vllm: error: unrecognized arguments: --max-model-length 4096"
    (warning,) = diagnosed([], run(error, launch="vllm serve m/a --max-model-length 4096")).warnings
    assert warning.fixes[0].command == "vllm serve m/a --max-model-len 4096"


def test_a_flag_that_the_engine_accepted_is_no_slip():
    assert diagnosed([], run(None, launch="vllm serve m/a --max-model-lens 1 --gpu-memory 0.5")).warnings == []
