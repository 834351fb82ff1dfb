"""Advice that comes from the log itself, through the real parser and the shipped rules."""

import re
from urllib.parse import unquote_plus

import pytest

from tests.rules.building import diagnosed, failure, fix, rule, run
from triage.analysis.catalog import catalog_data
from triage.analysis.launch.settings import settings_for
from triage.analysis.rules import diagnose, load_rules
from triage.analysis.rules.conditions import Fit, Scene, fit_fix
from triage.analysis.rules.features import crashed, features_of
from triage.analysis.rules.lint import problems_of
from triage.analysis.rules.model import Rule, When
from triage.analysis.rules.own_words import said
from triage.analysis.rules.patterns import Searcher
from triage.analysis.stages import facts_of_text
from triage.formats.wording import headline

SGLANG = "python -m sglang.launch_server --model-path orca"
SCHEDULER = "sglang/srt/managers/scheduler.py in run_batch"
ILLEGAL = "RuntimeError: CUDA error: an illegal memory access was encountered"
FEATURES = [
    (engine, feature)
    for engine, entries in catalog_data()["features"].items()
    for feature in features_of(engine)[: len(entries)]
]


def crash(error, *frames, before=SGLANG):
    places = (frame.split(" in ") for frame in frames)
    lines = (f'  File "/opt/site-packages/{path}", line 3, in {function}\n    go()' for path, function in places)
    log = "\n".join([before, "Traceback (most recent call last):", *lines, error])
    return diagnose(facts_of_text(log), load_rules())


def changes(diagnosis):
    return [one.change for one in diagnosis.matches[0].fixes[:3]]


def advice(diagnosis):
    fixes = (f"{one.text} {one.change}" for match in diagnosis.matches for one in match.fixes)
    return " ".join([*fixes, *diagnosis.next_steps])


def scene_of(facts):
    return Scene(facts, facts.failure, Searcher())


@pytest.mark.parametrize(("engine", "feature"), FEATURES, ids=[f"{engine}-{one.id}" for engine, one in FEATURES])
def test_a_feature_knows_its_example_and_names_real_settings(engine, feature):
    if feature.code:
        assert Searcher().search(feature.code, feature.example)
    elif feature.words:
        assert feature.id in [one.id for one in crashed(scene_of(run(feature.example, engine)))]
    else:
        lost = failure("Segmentation fault, timeout or bad shape", frames=["/srv/layers/linear.py in load"])
        scenes = [scene_of(run(lost, engine, launch=feature.example, phase=phase)) for phase in ("load", "serving")]
        assert any(fit_fix(when, Fit(scene, engine)) for when in feature.suspect for scene in scenes)
    known = {*settings_for(engine).flags, *settings_for(engine).env, *settings_for("platform").env}
    tested = (
        name for when in (feature.when, *feature.suspect, *(one.when for one in feature.fixes)) for name in when.args
    )
    assert {*tested, *(name for one in feature.fixes for name in (*one.set, *one.unset, *one.env))} <= known
    as_rule = Rule(
        id=feature.id, title="", category="unknown", action="investigate", explanation="",
        when=When(frame=feature.code or "."), fixes=feature.fixes,
    )  # fmt: skip
    assert list(problems_of(as_rule)) == []


@pytest.mark.parametrize("example", [one["example"] for one in catalog_data()["advice"]["sayings"]], ids=str)
def test_each_way_of_giving_a_remedy_is_read(example):
    assert said(scene_of(run(example["says"], "sglang")))[0].text.startswith(example["gives"])


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ("Remove --enable-eplb when using --moe-a2a-backend deepep.", ["remove --enable-eplb"]),
        ("This cache is not supported when using --enable-mixed-chunk.", ["remove --enable-mixed-chunk"]),
        ("The size has no meaning here; use --hicache-ratio instead.", [None]),
        ("Please set --attention-backend to something else.", [None]),
        ("These experts need more ranks. Enable it with --enable-eplb.", ["--enable-eplb"]),
        ("This option applies only with --kv-cache-dtype=nvfp4.", []),
        ("--enable-mixed-chunk is incompatible with --api-key.", ["remove --enable-mixed-chunk"]),
        ("Passing --moe-runner-backend triton skips this check, but the scales are then wrong.", []),
        ("Set --kv-cache-dtype to bf16, auto or fp8_e4m3.", ["--kv-cache-dtype bf16"]),
        ("This layout requires --disaggregation-mode null or prefill", ["--disaggregation-mode null"]),
    ],
)
def test_a_remedy_goes_the_way_that_the_error_says_and_takes_no_stray_word_for_a_value(error, expected):
    assert [one.change for one in said(scene_of(run(error, "sglang")))] == expected


@pytest.mark.parametrize(
    "error",
    [
        "Please use --orca-mode fast.",
        "Run pip install orca-helper",
        "For debugging consider passing CUDA_LAUNCH_BLOCKING=1",
        "The orca sank. Possible solutions: 1. set --mem-fraction-static to a smaller value",
        "Please add --trust-remote-code.",
    ],
)
def test_unknown_names_standing_tips_and_what_is_in_force_are_no_remedy(error):
    assert said(scene_of(run(error, "sglang", launch=f"{SGLANG} --trust-remote-code"))) == []


def test_the_errors_remedy_is_fitted_to_the_launch():
    error = "ValueError: The orca is too big. Reduce --max-running-requests."
    (first, *_) = crash(error, SCHEDULER, before=f"{SGLANG} --max-running-requests 64").matches[0].fixes
    assert first.command == f"{SGLANG} --max-running-requests 32"


def test_a_broad_rule_is_ordered_by_the_frames_and_then_by_the_launch():
    kernel = "sglang/srt/layers/attention/flashinfer_backend.py in forward_decode"
    diagnosis = crash(ILLEGAL, SCHEDULER, kernel, before=f"{SGLANG} --enable-hierarchical-cache")
    assert diagnosis.matches[0].confidence == "medium"
    assert changes(diagnosis)[:2] == ["--attention-backend triton", "remove --enable-hierarchical-cache"]


def test_a_python_launch_gets_no_keyword_twice():
    error = "RuntimeError: CUDA error: operation failed due to a previous error during capture"
    diagnosis = crash(error, "vllm/worker/model_runner.py in capture_model", before='llm = LLM(model="orca")')
    assert changes(diagnosis).count("enforce_eager=True") == 1


def test_a_feature_that_the_launch_does_not_use_is_not_blamed():
    frames = SCHEDULER, "sglang/srt/layers/dp_attention.py in get_attention_tp_size"
    assert "--enable-dp-attention" not in advice(crash("KeyError: 7", *frames))
    assert (
        "--enable-dp-attention" in changes(crash("KeyError: 7", *frames, before=f"{SGLANG} --enable-dp-attention"))[0]
    )


def test_frames_outweigh_a_default_and_another_servers_launch():
    adapter = "sglang/srt/lora/backend/chunked_backend.py in run"
    assert "--lora-backend triton" in advice(crash("KeyError: 7", adapter, before=f"{SGLANG} --enable-lora"))
    assert "--speculative-algorithm" in advice(crash("KeyError: 7", "sglang/srt/speculative/eagle_worker.py in draft"))


def test_what_a_layer_does_not_implement_is_put_down_to_the_launch():
    frames = SCHEDULER, "sglang/srt/layers/fins.py in forward"
    diagnosis = crash("NotImplementedError: two fins", *frames, before=f"{SGLANG} --enable-dp-attention")
    assert changes(diagnosis)[0] == "remove --enable-dp-attention"


def test_the_release_that_mended_a_broad_rule_comes_before_a_way_around():
    diagnosis = crash("TypeError: unhashable type: 'list'", "sglang/srt/mem_cache/radix_cache.py in match_prefix")
    assert changes(diagnosis)[:2] == ["pip install --upgrade 'sglang>=0.5.14'", "--disable-radix-cache"]


@pytest.mark.parametrize(
    "error",
    ["--ssl-keyfile-password has no effect alone.", "This checkpoint format does not support --enable-mixed-chunk."],
)
def test_a_refused_flag_is_a_setting_whatever_its_name(error):
    assert crash(f"ValueError: {error}", SCHEDULER).root_cause.category == "config"


def test_a_flag_with_underscores_is_spelt_out():
    log = f"$ {SGLANG} --enable_metrics\nlaunch_server.py: error: unrecognized arguments: --enable_metrics"
    assert diagnose(facts_of_text(log), load_rules()).matches[0].fixes[0].text.startswith("Write `--enable-metrics`")


def test_a_lack_of_memory_is_not_blamed_on_what_saves_memory():
    frame = "sglang/srt/layers/quantization/kv_cache.py in create_weights"
    diagnosis = crash("RuntimeError: the GPU is out of memory", frame, before=f"{SGLANG} --kv-cache-dtype fp8_e4m3")
    assert "--kv-cache-dtype" not in advice(diagnosis)


def test_a_kernels_assertion_takes_the_frames_of_the_error_that_follows():
    before = f"{SGLANG}\n/src/Orca.cu:94: operator(): block: [1,0,0], thread: [2,0,0] Assertion `fin < 3` failed."
    frames = SCHEDULER, "sglang/srt/layers/moe/fins.py in apply", "deep_gemm/dispatch.py in fp8_gemm_nt"
    diagnosis = crash("RuntimeError: CUDA error: device-side assert triggered", *frames, before=before)
    assert "DEEPGEMM=0" in changes(diagnosis)[0]


def test_a_watchdog_is_answered_from_its_stack_dump():
    log = (
        "[2026-03-02 10:15:00 TP1] Pyspy dump for PID 41:\nProcess 41: sglang::scheduler_TP1\n"
        'Thread 41 (idle): "MainThread"\n'
        "    dispatch (deep_ep/buffer.py:12)\n    run_batch (sglang/srt/managers/scheduler.py:30)\n\n"
        "[2026-03-02 10:15:00 TP1] Watchdog timeout (self.watchdog_timeout=300)\n"
    )
    diagnosis = diagnose(facts_of_text(log), load_rules())
    assert "remove --moe-a2a-backend" in changes(diagnosis)
    assert "py-spy" not in advice(diagnosis)


def test_the_package_whose_interface_changed_is_named():
    error = "AttributeError: 'nixl.Agent' object has no attribute 'surface'"
    assert "Reinstall nixl" in crash(error, SCHEDULER).matches[0].fixes[0].text


@pytest.mark.parametrize("error", [ILLEGAL, "RuntimeError: the GPU is out of memory", "RuntimeError: ninja failed"])
def test_no_advice_for_nvidia_is_given_on_rocm(error):
    diagnosis = crash(error, SCHEDULER, before=f"GPU 0: AMD Instinct MI300X\n{SGLANG}")
    assert diagnosis.matches[0].fixes
    assert not re.search("(?i)nvidia|cuda toolkit|flashinfer|CUDA_LAUNCH|xid", advice(diagnosis))


@pytest.mark.parametrize(
    ("words", "suits", "does_not"),
    [
        ("Rerun with NCCL_DEBUG=INFO.", {}, {"error": "valve: gloo timed out"}),
        ("Rerun with NCCL_DEBUG=INFO.", {}, {"env": {"NCCL_DEBUG": "INFO"}}),
        ("Rerun with PYTHONFAULTHANDLER=1.", {}, {"engine": "llama.cpp"}),
        ("Look for Xid lines.", {}, {"events": ["NVRM: Xid (PCI:0000:07:00): 13"]}),
        ("Run nvidia-smi on the host.", {"phase": "launch"}, {"phase": "serving"}),
    ],
)
def test_advice_is_left_out_where_it_cannot_help(words, suits, does_not):
    def shown(facts, own=()):
        diagnosis = diagnosed([rule(fixes=[fix(text=words)])], run(**facts, next_steps=[words]), own=own)
        return [one.text for one in diagnosis.matches[0].fixes], words in diagnosis.next_steps

    assert shown(suits) == ([words], True)
    assert shown(does_not) == ([], False)
    assert shown(does_not, own=["valve"])[0] == [words]


@pytest.mark.parametrize("image", ["rocm/sgl-dev:v0.5.7-rocm700-mi30x", "lmsysorg/sglang:v0.5.7-rocm700-mi35x"])
def test_an_image_that_a_job_names_shows_the_hardware(image):
    error = "RuntimeError: No accelerator (CUDA, XPU, HPU) is available."
    assert "nvidia-smi" in advice(crash(error, SCHEDULER))
    on_rocm = advice(crash(error, SCHEDULER, before=f"[job] Using image: {image}"))
    assert "/dev/kfd" in on_rocm
    assert not re.search("(?i)nvidia|CUDA version", on_rocm)


def test_a_driver_that_the_log_shows_to_be_missing_is_loaded_first():
    missing = "ERROR:root:Driver not initialized (amdgpu not found in modules)"
    before = f"[job] Using image: rocm/sgl-dev:v0.5.7-rocm700-mi30x\n{missing}"
    diagnosis = crash("RuntimeError: No accelerator (CUDA, XPU, HPU) is available.", SCHEDULER, before=before)
    assert changes(diagnosis)[0] == "sudo modprobe amdgpu"


@pytest.mark.parametrize(("version", "is_offered"), [("0.8.5", True), ("0.1.dev9000+g0a1b2c3", False)])
def test_a_guess_about_old_releases_needs_the_log_to_show_one(version, is_offered):
    start = f"INFO 03-14 09:26:53 [core.py:58] Initializing a V1 LLM engine (v{version}) with config: model='orca'"
    diagnosis = crash("KeyError: 'fins'", "vllm/v1/engine/core.py in step", before=start)
    assert ("VLLM_USE_V1=0" in advice(diagnosis)) == is_offered


@pytest.mark.parametrize(
    ("launch", "dtype"),
    [
        (SGLANG, "half"),
        (f"{SGLANG} --dtype bfloat16", "half"),
        (f"{SGLANG} --dtype half", "bfloat16"),
        (f"{SGLANG}\nLoad weight end. type=OrcaForCausalLM, dtype=torch.float16, avail mem=9.10 GB", "bfloat16"),
    ],
)
def test_a_clash_of_types_is_answered_with_the_one_that_is_not_in_force(launch, dtype):
    diagnosis = crash("RuntimeError: expected scalar type Half but found BFloat16", SCHEDULER, before=launch)
    assert changes(diagnosis)[0] == f"--dtype {dtype}"


def test_a_quota_is_not_taken_for_a_full_disk():
    error = "OSError: [Errno 122] Disk quota exceeded: '/home/ines/.cache/vllm/torch_compile_cache/ab12/key'"
    words = advice(crash(error, "vllm/compilation/backends.py in compile", before="vllm serve orca"))
    assert words.startswith("Set VLLM_CACHE_ROOT")
    assert not re.search("df -h|HF_HOME|shm", words)


def test_a_share_far_too_small_for_the_weights_is_raised_to_a_usual_one():
    error = "RuntimeError: Not enough memory. Please try to increase --mem-fraction-static."
    diagnosis = crash(error, SCHEDULER, before=f"{SGLANG} --mem-fraction-static 0.25")
    assert changes(diagnosis)[0] == "--mem-fraction-static 0.8"


def test_a_rank_that_lost_its_dead_neighbour_is_not_sent_to_the_network():
    line = "[c10d] recvValue failed on SocketImpl(fd=4, addr=localhost:4256, remote=localhost:4993): Connection reset"
    diagnosis = crash("RuntimeError: Engine core initialization failed. See root cause above.", before=line)
    assert "recvValue" in diagnosis.root_cause.message
    assert not re.search("curl|proxy|IFNAME", advice(diagnosis))


def test_a_source_belongs_to_the_engine_at_hand():
    source = "https://github.com/vllm-project/vllm/issues/1"
    rules = [rule(fixes=[fix(source=source)])]
    (own,), (other,) = (diagnosed(rules, run(engine=name)).matches[0].fixes for name in ("vllm", "sglang"))
    assert (own.source, own.status, other.source, other.status) == (source, "documented", "", "untested")


def test_without_a_specific_rule_the_error_is_the_headline_and_no_bug_is_claimed():
    diagnosis = crash("KeyError: 37", SCHEDULER)
    assert (headline(diagnosis), diagnosis.action) == ("KeyError: 37", "investigate")
    assert unquote_plus(diagnosis.next_steps[0]).endswith("is:issue KeyError run_batch")
    assert headline(crash(f"{ILLEGAL}\nCUDA kernel errors might be asynchronously reported", SCHEDULER)) == ILLEGAL
    assert crash("RuntimeError: The orca sank. This is an internal error", SCHEDULER).action == "report-upstream"
