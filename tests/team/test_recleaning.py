"""What an earlier release stored is cleaned again. tests/compatibility has the same with a real release's data."""

import io
import json
import secrets
from datetime import timedelta

import pytest
from django.apps import apps
from django.conf import settings
from django.core.files.storage import default_storage
from django.db.models import Value
from django.db.models.functions import Replace
from django.utils import timezone

from tests.support.logs import unknown_crash_log
from tests.team.examples import backtest, catch_up, rule, save
from tests.team.test_sharing import LOG_PAGES, PAGES, text_of
from triage.issues.models import Issue
from triage.knowledge.models import Backtest, CatchUp, TeamRule
from triage.notifications.models import Delivery, Destination
from triage.notifications.sending import attempt_delivery
from triage.pipeline import slices
from triage.pipeline.analyze import analyze_report
from triage.pipeline.catch_up import advance_catch_up
from triage.pipeline.jobs import sweep_jobs
from triage.pipeline.reports import accept_upload
from triage.reports.logs import delete_log, read_chunks, write_log
from triage.reports.models import CLEANING_VERSION, Label, Leftover, Report, ReportFile
from triage.sharing.links import create_share

pytestmark = pytest.mark.django_db(transaction=True)

SECRET = "k" + secrets.token_hex(8)[::-1] + "Z"
LOG = f"$ vllm serve Qwen/Qwen3-32B --api-key {SECRET}\n" + unknown_crash_log(f"the gate refused {SECRET} twice")


@pytest.fixture
def stored(project):
    """Stores a log as a release would that redacts nothing."""

    def stored(text=LOG, *, analysed=True):
        report = accept_upload(project, [("server.log", io.BytesIO(b"x"))])
        file = report.files.get()
        delete_log(file)
        file.size, file.line_count, file.frames = 0, 0, []
        write_log(file, [text.encode()])
        file.save()
        row, labels = Report.objects.filter(pk=report.pk), {"deployment": f"chat-{SECRET}"} if text == LOG else {}
        row.update(labels=labels)
        Label.objects.bulk_create(Label(report=report, key=key, value=value) for key, value in labels.items())
        if analysed:
            analyze_report(report.pk)
        row.update(cleaning_version=0)
        return row.get()

    return stored


def upgrade(project):
    CatchUp.objects.update(release="an earlier one", cleaning_version=0)
    for _ in range(2):  # A rule that was cleaned is matched in a second walk.
        sweep_jobs()
        job = catch_up(project)
    return job


def holders():
    """The tables that hold the secret."""
    return [model.__name__ for model in apps.get_models() if SECRET in str(list(model.objects.values()))]


def text_in(report):
    return b"".join(read_chunks(report.files.get())).decode()


def objects_of(report):
    return sorted(path.name for path in settings.DATA_DIR.glob(f"logs/*/{report.pk}*"))


def test_every_copy_goes_and_nothing_leaves_meanwhile(client, project, owner, stored):
    Destination.objects.create(project=project, kind="webhook", url="https://hooks.invalid/x", secret="whsec_AAAA")
    report = stored()
    report.issue.notes.create(author=owner, text=f"It refuses {SECRET} again.")
    Report.objects.update(cleaning_version=CLEANING_VERSION)
    save(project, owner, rule(error="refused KEY twice", example="RuntimeError: the gate refused KEY twice"))
    for model, field in (TeamRule, "yaml"), (TeamRule, "data_json"), (Backtest, "yaml"):
        model.objects.update(**{field: Replace(field, Value("KEY"), Value(SECRET))})
    Report.objects.update(cleaning_version=0)
    url, old_objects = create_share(report, include_log=True).get_absolute_url(), objects_of(report)
    assert {"Report", "Analysis", "Label", "Issue", "Note", "TeamRule", "Backtest", "Delivery"} == set(holders())
    assert {client.get(url + page).status_code for page in (*PAGES, *LOG_PAGES)} == {503}
    attempt_delivery(Delivery.objects.get().pk, 0)
    assert Delivery.objects.get().attempts == 0

    job = upgrade(project)
    assert (job.is_finished, job.skipped, job.left_old_bytes, holders()) == (True, 0, False, [])
    assert text_in(report) == LOG.replace(SECRET, "[redacted]")
    assert len(objects_of(report)) == 1 and objects_of(report) != old_objects and not Leftover.objects.exists()
    for page in (*PAGES, *LOG_PAGES):
        assert SECRET not in text_of(client.get(url + page))
    assert list(Issue.objects.values_list("pk", "count", "rule")) == [(report.issue_id, 1, "our-keeper")]
    assert "refused [redacted]" in json.loads(Delivery.objects.get().body)["data"]["issue"]["title"]
    assert TeamRule.objects.get().yaml.startswith("# Ask the night shift.\n- id: our-keeper\n")
    assert any(each.line == 1 for each in Report.objects.get().diagnosis.redactions)


def test_a_report_whose_log_has_expired_is_cleaned_from_its_facts(project, stored):
    stored()
    ReportFile.objects.all().delete()
    Report.objects.update(log_deleted_at=timezone.now())
    upgrade(project)
    report = Report.objects.get()
    assert (holders(), report.is_clean, report.diagnosis.root_cause.line) == ([], True, 10)
    assert report.title == "RuntimeError: the gate refused [redacted] twice"


def test_a_waiting_report_is_cleaned_before_it_is_announced(project, stored):
    Destination.objects.create(project=project, kind="slack", url="https://chat.invalid/x")
    report = stored(analysed=False)
    assert len(analyze_report(report.pk)) == 1
    assert (holders(), Report.objects.get().is_clean, SECRET in text_in(report)) == ([], True, False)


def test_a_log_without_secrets_stays_where_it_is_and_gets_the_new_masking(client, project, stored):
    report = stored("USER=ines\n" + unknown_crash_log("ines overslept"))
    apps.get_model("sharing.Masking").objects.all().delete()
    before = objects_of(report)
    upgrade(project)
    assert objects_of(report) == before
    assert "[user] overslept" in text_of(client.get(create_share(report).get_absolute_url()))


def test_shared_reports_go_first_and_the_walk_resumes(project, stored, monkeypatch):
    monkeypatch.setattr(slices, "SLICE_REPORTS", 1)
    oldest, _, _ = stored(), stored(), stored()
    create_share(oldest)
    sweep_jobs()
    assert advance_catch_up(project.pk)
    assert list(Report.objects.filter(cleaning_version__gt=0)) == [oldest]
    assert (upgrade(project).done, holders(), Issue.objects.get().count) == (2, [], 3)


def test_a_log_that_cannot_be_read_keeps_its_link_shut_and_is_tried_again(client, project, stored):
    report = stored()
    url, [path] = create_share(report).get_absolute_url(), settings.DATA_DIR.glob(f"logs/*/{report.pk}*")
    away = path.rename(path.with_name("away"))
    assert (upgrade(project).skipped, holders(), client.get(url).status_code) == (1, [], 503)
    away.rename(path)
    CatchUp.objects.update(requested_at=timezone.now() - timedelta(minutes=11))
    sweep_jobs()
    catch_up(project)
    assert (client.get(url).status_code, SECRET in text_in(report)) == (200, False)
    assert not default_storage.exists(str(path.relative_to(settings.DATA_DIR)))


def test_a_drafts_title_holds_nothing_of_one_report(project, upload):
    report = upload("USER=ines\n" + unknown_crash_log("no quota for ines in /data/optics/chat after 31 tries"))
    draft = backtest(project, origin=report)
    assert json.loads(draft.rules[0]["data_json"])["title"] == "RuntimeError: no quota for … in … after … tries"


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("RuntimeError: no room in /data/optics for 31 shards", "RuntimeError: no room in … for … shards"),
        ("Disk 2 is full",) * 2,
    ],
)
def test_a_stored_rules_title_is_generalised_if_it_is_as_drafted(project, owner, upload, title, expected):
    upload(unknown_crash_log("no room in /data/other for 2 shards"))
    text = rule(error=r"no room in \S+ for \S+ shards", example="RuntimeError: no room in /data/optics for 31 shards")
    upgrade(project)
    save(project, owner, text.replace("The keeper is asleep", json.dumps(title)))
    assert Report.objects.get().headline == title
    upgrade(project)
    assert Report.objects.get().headline == Issue.objects.get().headline == expected
