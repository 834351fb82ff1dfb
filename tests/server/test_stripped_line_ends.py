"""What `curl -d` makes of a log is answered with the cause, wherever it arrives."""

from click.testing import CliRunner

from tests.support.logs import crash_log
from triage.cli import main
from triage.pipeline.analyze import analyze_report

STRIPPED = crash_log().replace("\n", "").encode()


def test_by_the_command():
    result = CliRunner().invoke(main, ["analyze", "-"], input=STRIPPED)
    assert result.exit_code == 2
    assert "--data-binary" in result.stderr


def test_by_the_api(api):
    response = api.generic("POST", "/api/v1/reports", STRIPPED, "application/x-www-form-urlencoded")
    analyze_report(response.json()["id"])
    report = api.get(response["Location"]).json()
    assert (report["status"], report["diagnosis"]) == ("error", None)
    assert "--data-binary" in report["error"]
