import pytest

from tests.rules.building import as_yaml, diagnosed, fix, rule, run
from triage.analysis.rules import RuleError, describe, parse_rules

SOURCE = "https://example.com/pull/7"


def mended(**fields):
    usual = {"when": {"engine": "vllm", "error": "valve"}, "fixed_in": "0.10.2", "source": SOURCE, "fixes": [fix()]}
    return rule(**usual | fields)


@pytest.mark.parametrize("version", [None, "0.9.2", "0.10.1.1", "0.10.2rc1", "0.10.2.dev14+g1a2b3c", "0.1.dev77"])
def test_an_older_or_unknown_release_is_told_which_one_to_install(version):
    upgrade, _ = diagnosed([mended()], run(version=version)).matches[0].fixes
    assert (upgrade.text, upgrade.change, upgrade.source) == (
        "Upgrade to vLLM 0.10.2 or later, which fixed this.",
        "pip install --upgrade 'vllm>=0.10.2'",
        SOURCE,
    )


@pytest.mark.parametrize("version", ["0.10.2", "0.10.2.post1", "0.10.20", "0.11.0rc1"])
def test_a_release_with_the_mend_is_not_told_to_upgrade(version):
    assert [each.id for each in diagnosed([mended()], run(version=version)).matches[0].fixes] == [fix()["id"]]


def test_the_rules_own_page_shows_the_upgrade():
    (written,) = parse_rules(as_yaml(mended(fixes=[])), "a.yaml")
    assert [each.id for each in describe(written).fixes] == ["upgrade"]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"fixed_in": "soon"}, "is no version"),
        ({"fixed_in": 0.1}, "should be a valid string"),
        ({"source": None}, "the `source` that says so"),
        ({"when": {"error": "valve"}}, "needs one `when.engine`"),
        ({"fixes": [fix(id="upgrade")]}, "remove the one that is written out"),
    ],
)
def test_what_is_refused(fields, message):
    with pytest.raises(RuleError, match=message):
        parse_rules(as_yaml(mended(**fields)), "a.yaml")


def test_a_container_is_told_to_change_its_image():
    facts = run(launch="docker run vllm/vllm-openai:v0.9.2 --model m/a")
    upgrade, _ = diagnosed([mended()], facts).matches[0].fixes
    assert (upgrade.text.endswith("Use an image that has it."), upgrade.change) == (True, None)
