import pytest
from pydantic import TypeAdapter

from triage.analysis.catalog import PROFILES, Meaning, Profile, Sign
from triage.analysis.catalog.anchors import anchors_of
from triage.analysis.catalog.files import catalog_data
from triage.analysis.check.signs import fault_of, sign_faults


def test_anchors_are_text_that_every_match_holds():
    assert anchors_of(r"^Shard \d+ crashed(?: badly and for good)?") == [" crashed"]
    assert anchors_of(r"(?:Liveness|Startup) x|colou?rless\.ok") == ["Liveness", "Startup", "rless.ok"]


@pytest.mark.parametrize("entry", catalog_data()["engines"], ids=lambda entry: entry["name"])
def test_an_entry_has_only_known_fields_and_values(entry):
    profile = TypeAdapter(Profile).validate_python(entry, extra="forbid")
    assert profile == PROFILES[entry["name"]]


def test_every_sign_fires_on_its_example():
    assert [(sign.pattern, fault) for sign, fault in sign_faults()] == []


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
