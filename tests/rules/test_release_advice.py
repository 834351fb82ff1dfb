import pytest

from tests.rules.building import diagnosed, failure, fix, rule, run
from triage.analysis.catalog.releases import releases_of
from triage.analysis.diagnosis import Environment
from triage.analysis.facts import Facts
from triage.analysis.rules import diagnose, load_rules

XGRAMMAR = "ImportError: cannot import name 'StructuralTag' from 'xgrammar' (/v/site-packages/xgrammar/__init__.py)"
QWEN = "ValueError: Model architectures ['Qwen3NextForCausalLM'] are not supported for now."


def shipped(error, category="dependency", frames=(), packages=None, gpus=(), **facts):
    environment = Environment(gpus=list(gpus), packages=packages or {})
    return diagnose(Facts([run(failure(error, category, frames), environment=environment, **facts)], []), load_rules())


def texts(diagnosis):
    return " ".join(each.text for match in diagnosis.matches for each in match.fixes)


def dump_of(engine, version):
    releases = releases_of(engine)
    return {name: None for name in releases.table["fields"] if releases.at("fields", name, version)}


@pytest.mark.parametrize(
    ("error", "version", "text"),
    [
        (QWEN, "0.10.1", "`Qwen3NextForCausalLM` needs vLLM 0.10.2 or later; you run 0.10.1."),
        (QWEN, None, "`Qwen3NextForCausalLM` needs vLLM 0.10.2 or later."),
        (
            "ValueError: It has model type `qwen3_next` but Transformers does not recognize this architecture.",
            "0.9.2",
            "`Qwen3NextForCausalLM` needs vLLM 0.10.2 or later; you run 0.9.2.",
        ),
    ],
)
def test_an_architecture_names_the_release_that_it_needs(error, version, text):
    first, *others = shipped(error, "model-support", version=version).matches[0].fixes
    assert (first.text, first.change) == (text, "pip install --upgrade 'vllm>=0.10.2'")
    assert {other.id for other in others if other.id.startswith("upgrade")} <= {"upgrade-transformers"}


def test_a_release_that_has_the_architecture_is_not_told_to_get_it():
    advice = texts(shipped(QWEN, "model-support", version="0.11.0"))
    assert "needs vLLM" not in advice
    assert "failed to import" in advice


def test_an_architecture_that_was_dropped_needs_an_earlier_release():
    error = "ValueError: Model architectures ['Phi3SmallForCausalLM'] are not supported for now."
    assert shipped(error, "model-support", version="0.11.0").matches[0].fixes[0].change == "pip install 'vllm<0.10.0'"


def test_a_package_that_is_not_as_pinned_is_the_cause():
    (match,) = shipped(XGRAMMAR, engine="sglang", version="0.5.3", packages={"xgrammar": "0.1.19"}).matches
    assert (match.rule, match.confidence) == ("package-not-as-pinned", "high")
    assert (match.fixes[0].text, match.fixes[0].change) == (
        "SGLang 0.5.3 pins `xgrammar==0.1.24`; you have 0.1.19.",
        "pip install 'xgrammar==0.1.24'",
    )


@pytest.mark.parametrize(
    ("error", "frames", "version", "change"),
    [
        (XGRAMMAR, [], "0.5.3", "pip install 'xgrammar==0.1.24'"),
        (XGRAMMAR, [], None, "pip check"),
        ("ImportError: /usr/lib/dist-packages/sgl_kernel/common_ops.abi3.so: undefined symbol: _ZN3c108ListType3get",
         [], "0.5.9", "pip install 'sgl-kernel==0.3.21'"),
        ("AttributeError: 'Grammar' object has no attribute 'tags'", ["/v/site-packages/xgrammar/compiler.py in run"],
         "0.5.3", "pip install 'xgrammar==0.1.24'"),
        ("AttributeError: module 'sgl_kernel' has no attribute 'mix'", [], "1.0.1",
         "pip install 'sglang-kernel==0.4.12'"),
    ],
)  # fmt: skip
def test_the_pin_is_given_when_the_installed_version_is_not_shown(error, frames, version, change):
    match = shipped(error, frames=frames, engine="sglang", version=version).matches[0]
    assert match.rule != "package-not-as-pinned"
    assert change in [each.change for each in match.fixes[:2]]


@pytest.mark.parametrize(
    "facts",
    [
        {"packages": {"xgrammar": "0.1.24+cu128"}},
        {"packages": {"xgrammar": "0.1.19"}, "frames": ["/hf/modules/transformers_modules/acme/model.py in <module>"]},
        {"packages": {"xgrammar": "0.1.19"}, "version": "99.0.0"},
    ],
)
def test_no_pin_where_it_is_met_or_does_not_apply(facts):
    assert "pins `" not in texts(shipped(XGRAMMAR, **{"engine": "sglang", "version": "0.5.3"} | facts))


@pytest.mark.parametrize(("package", "is_pinned"), [("xgrammar", True), ("torchao", False)])
def test_on_rocm_only_the_pins_that_all_builds_share_are_given(package, is_pinned):
    def has_pin(gpu):
        error = XGRAMMAR.replace("xgrammar", package)
        return "pins `" in texts(shipped(error, engine="sglang", version="0.5.3", gpus=[gpu]))

    assert (has_pin("NVIDIA H100"), has_pin("AMD Instinct MI300X")) == (True, is_pinned)


@pytest.mark.parametrize(
    ("engine", "version", "flag", "text", "flags_after"),
    [
        ("vllm", "0.20.0", "--swap-space 8",
         "`--swap-space` was removed in vLLM 0.18.0; you run 0.20.0. Remove it.", ""),
        ("vllm", None, "--task embed", "`--task` was removed in vLLM 0.13.0. Its successor is `--runner`.", None),
        ("vllm", "0.9.2", "--async-scheduling",
         "`--async-scheduling` needs vLLM 0.10.0 or later; you run 0.9.2.", None),
        ("sglang", "1.0.1", "--cuda-graph-max-bs 8",
         "`--cuda-graph-max-bs` was removed in SGLang 0.5.20; you run 1.0.1. "
         "Its successor is `--cuda-graph-max-bs-decode`.",
         " --cuda-graph-max-bs-decode 8"),
    ],
)  # fmt: skip
def test_a_refused_flag_is_dated(engine, version, flag, text, flags_after):
    start = "vllm serve m/a" if engine == "vllm" else "python -m sglang.launch_server --model-path m/a"
    error = f"launch_server.py: error: unrecognized arguments: {flag}"
    first = shipped(error, "config", engine=engine, version=version, launch=f"{start} {flag}").matches[0].fixes[0]
    assert (first.text, first.command) == (text, None if flags_after is None else start + flags_after)


@pytest.mark.parametrize(
    ("version", "change"),
    [("0.5.9", "--disable-cuda-graph"), ("1.0.1", "--disable-decode-cuda-graph --disable-prefill-cuda-graph")],
)
def test_a_fix_takes_the_successor_of_a_flag_that_is_gone(version, change):
    rules = [rule(fixes=[fix(text="Add --disable-cuda-graph.", set={"disable_cuda_graph": True})])]
    (fitted,) = diagnosed(rules, run(engine="sglang", version=version)).matches[0].fixes
    assert (fitted.text, fitted.change) == (f"Add {change}.", change)


@pytest.mark.parametrize(("version", "value", "kept"), [("0.9.0", 0.92, 1), ("0.20.0", 0.92, 0), ("0.36.0", 0.95, 0)])
def test_a_fix_neither_sets_the_default_nor_goes_the_wrong_way(version, value, kept):
    rules = [rule(fixes=[fix("raise-it", set={"gpu_memory_utilization": value})])]
    assert len(diagnosed(rules, run(version=version, launch="vllm serve m/a")).matches[0].fixes) == kept


def test_an_old_release_has_its_age():
    (age,) = [step for step in diagnosed([rule()], run(version="0.11.0")).next_steps if "came out" in step]
    assert age.startswith("vLLM 0.11.0 came out on 2025-10-04, ")


@pytest.mark.parametrize("facts", [{"version": releases_of("vllm").newest}, {}, {"version": "0.11.0", "error": None}])
def test_no_age_for_the_newest_an_unknown_or_a_healthy_release(facts):
    assert diagnosed([rule()], run(**facts)).next_steps == []


def test_a_dump_of_arguments_stands_in_for_the_version():
    dump = dump_of("vllm", "0.10.0")
    diagnosis = shipped(QWEN, "model-support", args=dump)
    assert diagnosis.matches[0].fixes[0].text.endswith("or later; your arguments are those of 0.10.0.")
    assert "The log shows no version, but its arguments are those of vLLM 0.10.0." in diagnosis.next_steps
    mended = rule(when={"engine": "vllm", "error": "valve"}, fixed_in="0.9.0", source="https://example.com/1")
    assert [each.id for each in diagnosed([mended], run(args=dump)).matches[0].fixes] == ["do-it"]
