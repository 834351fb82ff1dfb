"""What each kind of destination is told."""

import html
import json
from dataclasses import asdict
from typing import Any

from django.utils import timezone

from triage.analysis.diagnosis import Diagnosis
from triage.formats import wording
from triage.formats.safety import one_line
from triage.issues.grouping import News
from triage.issues.models import Issue
from triage.notifications.models import Delivery, Destination
from triage.projects.address import absolute_url
from triage.reports.models import Report

HEADINGS = {"new": "New issue", "regressed": "Regressed issue"}


def announce(report: Report, news: News) -> list[Delivery]:
    """Queues a message for each of the project's destinations."""
    issue, diagnosis = report.issue, report.diagnosis
    assert issue and diagnosis  # News comes only from counting a diagnosed report in its issue.
    deliveries = []
    for destination in Destination.objects.filter(project=report.project_id, disabled=False):
        build = _slack_message if destination.kind == Destination.Kind.SLACK else _webhook_message
        deliveries.append(_queue(destination, build(news, issue, report, diagnosis), report))
    return deliveries


def queue_test_message(destination: Destination) -> Delivery:
    project = destination.project.name
    if destination.kind == Destination.Kind.SLACK:
        return _queue(destination, {"text": f"Shard Triage can notify this channel about {_literal(project)}."})
    return _queue(destination, _envelope("test", {"project": project}))


def _queue(destination: Destination, message: dict[str, Any], report: Report | None = None) -> Delivery:
    return destination.deliveries.create(report=report, body=json.dumps(message), due_at=timezone.now())


def _envelope(kind: str, data: dict[str, Any]) -> dict[str, Any]:
    return {"type": kind, "timestamp": timezone.now().isoformat(), "data": data}


def _webhook_message(news: News, issue: Issue, report: Report, diagnosis: Diagnosis) -> dict[str, Any]:
    match = wording.explaining_match(diagnosis)
    data = {
        "project": report.project.name,
        "issue": {
            "id": issue.pk,
            "url": absolute_url(issue.get_absolute_url()),
            "state": issue.state,
            "count": issue.count,
            "title": issue.title,
        },
        "report": {"id": report.pk, "url": absolute_url(report.get_absolute_url()), "labels": report.labels},
        "engine": asdict(diagnosis.engine),
        "root_cause": asdict(diagnosis.root_cause) if diagnosis.root_cause else None,
        "action": diagnosis.action,
        "match": asdict(match) if match else None,
    }
    return _envelope(f"issue.{news}", data)


def _slack_message(news: News, issue: Issue, report: Report, diagnosis: Diagnosis) -> dict[str, Any]:
    """Only `text`, which is all that Slack's imitators have in common."""
    link = html.escape(absolute_url(issue.get_absolute_url()), quote=False)
    where = [report.project.name, report.labels.get("deployment", ""), *wording.context(diagnosis)]
    lines = [f"*<{link}|{HEADINGS[news]}>* in {' · '.join(map(_literal, filter(None, where)))}", _literal(issue.title)]
    if match := wording.specific_match(diagnosis):
        lines.append(f"*Cause:* {_literal(match.title)}")
        lines.extend(f"*Fix* ({fix.status}): {_literal(fix.change or fix.text)}" for fix in match.fixes[:1])
    return {"text": "\n".join(lines), "unfurl_links": False, "unfurl_media": False}


def _literal(text: str) -> str:
    """In a code span that it cannot leave, where it mentions nobody and links nowhere."""
    return f"`{html.escape(one_line(text, 300).replace('`', chr(39)), quote=False)}`"
