import pytest

from triage.analysis.catalog.hardware import hardware_of
from triage.analysis.rules import diagnose, load_rules
from triage.analysis.stages import facts_of_text

CRASH = 'Traceback (most recent call last):\n  File "{path}", line 3, in run\n    go()\nRuntimeError: {error}\n'


def crash(error="the orca sank", path="/srv/app.py"):
    return CRASH.format(error=error, path=path)


@pytest.mark.parametrize(
    ("log", "hardware"),
    [
        (crash(), "unknown"),
        (crash("CUDA error: misaligned address"), "cuda"),
        (crash("HIP error: invalid device function"), "rocm"),
        (crash(path="/sgl-workspace/aiter/aiter/mla.py"), "rocm"),
        (crash(path="/usr/lib/python3.11/site-packages/torch_npu/npu/utils.py"), "ascend"),
        ("GPU 0,1: AMD Instinct MI300X\n" + crash("CUDA error: misaligned address"), "rocm"),
        ("GPU 0: NVIDIA H200\n" + crash("No module named torch_npu"), "cuda"),
        ("python -m sglang.launch_server --model-path orca --device cpu\n" + crash(), "cpu"),
        ("python -m sglang.launch_server --model-path orca --device xpu\n" + crash(), "xpu"),
        ("docker run lmsysorg/sglang:v0.5.4-rocm700-mi30x sglang serve --model-path orca\n" + crash(), "rocm"),
    ],
)
def test_the_hardware_is_told_from_the_surest_source(log, hardware):
    assert hardware_of(facts_of_text(log).deciding_run) == hardware


def test_a_fix_follows_the_hardware(tmp_path):
    (tmp_path / "own.yaml").write_text("""
- id: orca-sank
  title: The orca sank
  category: driver
  action: investigate
  when: {error: orca sank}
  explanation: It sank.
  fixes:
    - {id: nvidia, text: Ask NVIDIA., when: {hardware: [cuda, unknown]}, status: untested, source: 'https://a.example'}
    - {id: amd, text: Ask AMD., when: {hardware: rocm}, status: untested, source: 'https://a.example'}
  examples: {matches: ['RuntimeError: the orca sank']}
""")

    def fixes(log):
        return [fix.id for fix in diagnose(facts_of_text(log), load_rules(tmp_path)).matches[0].fixes]

    assert fixes(crash()) == ["nvidia"]
    assert fixes("GPU 0: AMD Instinct MI300X\n" + crash()) == ["amd"]


@pytest.mark.parametrize("platform", ["rocm", "npu"])
@pytest.mark.parametrize(
    "error",
    [
        "No available memory for the cache blocks. Try increasing `gpu_memory_utilization`.",
        "Free memory on device (2.0/64.0 GiB) on startup is less than desired GPU memory utilization (0.9, 57.6 GiB).",
        "Failed to infer device type",
        "Ninja build failed.",
    ],
)
def test_shipped_rules_keep_nvidia_advice_off_other_hardware(platform, error):
    def advice(platform):
        log = f"INFO 01-05 08:00:00 [__init__.py:179] Automatically detected platform {platform}.\n"
        log += crash(error, "/opt/venv/lib/python3.12/site-packages/vllm/v1/engine/core.py")
        return " ".join(fix.text for fix in diagnose(facts_of_text(log), load_rules()).matches[0].fixes)

    nvidia_only = ("nvidia-smi", "CUDA toolkit", "FlashInfer")
    assert any(word in advice("cuda") for word in nvidia_only)
    assert not any(word in advice(platform) for word in nvidia_only)
