import json
import re

import pytest
from click.testing import CliRunner

from tests.rules.building import as_yaml, fix, rule
from triage.analysis.check import check_rules
from triage.analysis.check.examples import contradicted_category
from triage.analysis.rules import RuleBase, draft_rule, load_rules, parse_rules
from triage.analysis.stages import facts_of_text
from triage.cli.rules import rules as command


def faults(*rules, shipped=False):
    return [fault.message for fault in check_rules({"t.yaml": as_yaml(*rules)}, RuleBase(), shipped=shipped)]


def test_the_shipped_rules_pass():
    result = CliRunner().invoke(command, ["check"])
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"examples": {}}, "needs an example"),
        ({"examples": {"matches": ["RuntimeError: the pump is dry"]}}, "does not match this example"),
        ({"examples": {"matches": ["OSError: valve"], "misses": ["OSError: a valve"]}}, "matches this near miss"),
        ({"when": {"error": "valve|(a|aa)+$"}}, "slow to run"),
        ({"when": {"error": r"valve|Tank (?:\d+\d*)+\d+x"}}, "slow to run"),
        ({"when": {"error": "valve(?P<n>!)?"}, "explanation": "{n}"}, "has no value for this example"),
    ],
)
def test_refusals(fields, message):
    assert faults(rule()) == []
    (fault,) = faults(rule(**fields))
    assert message in fault


def test_a_pattern_must_not_fit_a_healthy_log():
    (fault,) = faults(rule(when={"error": "valve|INFO"}))
    assert "fits a harmless line, fixtures/logs/" in fault


def test_a_rule_must_come_first_for_its_own_example():
    assert faults(rule(), rule("stuck", when={"error": "valve is stuck"})) == [
        "valve: stuck matches this example first"
    ]


def test_a_shipped_fix_names_only_settings_that_the_engine_has():
    examples = {"matches": ["OSError: valve"], "misses": ["OSError: pump"]}
    written = rule(when={"error": "valve", "engine": "vllm"}, examples=examples, fixes=[fix(set={"open_valve": 1})])
    assert faults(written, shipped=True) == ["valve: fixtures/settings does not list `open_valve` for vllm"]


@pytest.mark.parametrize(("count", "refused"), [(4, 0), (5, 5)])
def test_many_shipped_rules_cannot_share_a_near_miss(count, refused):
    written = [
        rule(
            name,
            when={"error": f"{name} is stuck"},
            examples={"matches": [f"OSError: {name} is stuck"], "misses": ["OSError: dry"]},
        )
        for name in ["valve", "pump", "rotor", "piston", "gear"][:count]
    ]
    assert faults(*written) == []
    assert ["5 rules share this near miss" in fault for fault in faults(*written, shipped=True)] == [True] * refused


@pytest.mark.parametrize(
    ("category", "example", "found"),
    [
        (
            "config",
            "OSError: [Errno 28] No space left on device",
            ["the rule says config, but the parser says storage"],
        ),
        ("storage", "OSError: [Errno 28] No space left on device", []),
        ("config", "RuntimeError: the valve is stuck", []),
    ],
)
def test_a_category_that_the_parser_contradicts_is_found(category, example, found):
    (written,) = parse_rules(as_yaml(rule(category=category, examples={"matches": [example]})), "t")
    assert [message for _, message in contradicted_category(written)] == found


def test_one_broken_file_does_not_hide_the_next(tmp_path):
    (tmp_path / "a.yaml").write_text("- id: [\n")
    (tmp_path / "b.yaml").write_text(as_yaml(rule(when={"error": "gearbox"})))
    result = CliRunner().invoke(command, ["check", str(tmp_path)])
    first, second, summary = result.output.splitlines()
    assert (result.exit_code, summary) == (1, "2 faults in 2 files.")
    assert first.startswith(f"{tmp_path}/a.yaml:2: ")
    assert second.startswith(f"{tmp_path}/b.yaml:15: valve: the rule does not match")


def test_list_as_json():
    listed = json.loads(CliRunner().invoke(command, ["list", "--format", "json"]).output)
    assert {each["id"] for each in listed} == set(load_rules().entries)
    assert all(each["kind"] and each["confidence"] and "fixes" in each for each in listed)


@pytest.mark.parametrize(
    "error", ["RuntimeError: valve (left) {a} stuck at 31.5 bar in /srv/ana/tank.py", "KeyError: 'rotor_7'"]
)
def test_a_draft_passes_the_check(error):
    draft = draft_rule(facts_of_text(error).deciding_run.failure, "vllm")
    assert check_rules({"draft": draft}) == []
    assert "/srv/ana" not in parse_rules(draft, "draft")[0].when.error


@pytest.mark.parametrize(
    ("crash", "again", "other"),
    [
        ("Segmentation fault (core dumped)", "Segmentation fault (core dumped)", "Bus error (core dumped)"),
        ("chat-1 exited with code 137", "embed-2 exited with code 137", "chat-1 exited with code 139"),
        ("chat-1 exited with code 1", "embed-2 exited with code 1", "chat-1 exited with code 137"),
        ("KeyError: 'rotor_7'", "KeyError: 'rotor_7'", "ValueError: 'rotor_7'"),
    ],
)
def test_a_draft_tells_a_crash_of_few_words_from_others(crash, again, other):
    draft = draft_rule(facts_of_text(crash).deciding_run.failure)
    pattern = parse_rules(draft, "draft")[0].when.error
    assert check_rules({"draft": draft}) == []
    assert re.search(pattern, again)
    assert not re.search(pattern, other)


@pytest.mark.parametrize("words", ["destroy_process_group", "is deprecated", "leaked shared_memory", "No device found"])
def test_the_usual_noise_of_a_healthy_run_is_no_cause(words):
    draft = draft_rule(facts_of_text(f"RuntimeError: {words} at noon").deciding_run.failure)
    widened = re.sub(r"(?m)^    error: .*", f"    error: {words}", draft)
    (fault,) = check_rules({"draft": widened})
    assert "fits a harmless line" in str(fault)
