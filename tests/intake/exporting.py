"""Writes a log as each store exports it. A writer takes rows of a time and a message, in the export's order."""

import csv
import io
import json
from datetime import UTC, datetime, timedelta, timezone

from tests.intake.wrappings import joined, lines_of

START = datetime(2025, 3, 14, 23, 59, 59, tzinfo=UTC)  # The log runs past midnight.
POD = "chat-0"


def rows_of(text, *, newest_first):
    """Three lines at a time share their stamp."""
    rows = [(START + timedelta(seconds=index // 3), line) for index, line in enumerate(lines_of(text))]
    return rows[::-1] if newest_first else rows


def iso(time):
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def shifted(time):
    """In a zone that changes from one second to the next."""
    return time.astimezone(timezone(timedelta(hours=time.second % 2 * 5 - 3)))


def ms(time):
    return int(time.timestamp() * 1000)


def table(header, cells, title="", **dialect):
    def write(rows):
        out = io.StringIO()
        csv.writer(out, **{"lineterminator": "\n", **dialect}).writerows([header, *(cells(*row) for row in rows)])
        return title + out.getvalue()

    return write


def document(record, around=lambda records: records, indent=2):
    return lambda rows: json.dumps(around([record(*row) for row in rows]), indent=indent)


def each(line, title=""):
    return lambda rows: title + joined(line(*row) for row in rows)


def json_lines(record):
    return each(lambda *row: json.dumps(record(*row)))


def google(time, text):
    resource = {"type": "k8s_container", "labels": {"pod_name": POD, "container_name": "server"}}
    return {"insertId": "a1", "textPayload": text, "resource": resource, "severity": "ERROR", "timestamp": iso(time)}


def splunk(time, text):
    return {"_raw": text, "_time": shifted(time).strftime("%Y-%m-%dT%H:%M:%S.000%z"), "host": POD}


def cloudwatch(time, text):
    return {"logStreamName": "ecs/chat/0a1b", "timestamp": ms(time), "message": text, "ingestionTime": 1}


AZURE = ["TimeGenerated", "PodName", "ContainerName", "LogMessage"]
DATADOG = ["Date", "Host", "Service", "Content"]

EXPORTS = {
    "datadog-csv": table(DATADOG, lambda t, m: [iso(t), '"i-0a1b"', '"chat"', m], quoting=csv.QUOTE_ALL),
    "datadog-api": document(
        lambda t, m: {"id": "A", "type": "log", "attributes": {"message": m, "timestamp": iso(t), "service": "chat"}},
        lambda records: {"data": records, "meta": {"page": {"after": "x"}}},
    ),
    "grafana-csv": table(
        ["labels", "Time", "Line", "tsNs", "id"],
        lambda t, m: [json.dumps({"pod": POD}), f"{t:%F %T}", m, ms(t) * 10**6, "1_a"],
    ),
    "grafana-json": document(
        lambda t, m: {"line": m, "timestamp": str(ms(t) * 10**6), "fields": {"pod": POD}}, indent=None
    ),
    "grafana-txt": each(lambda t, m: f"{t:%F %T}.000\t{m}", 'Common labels: {"pod":"chat-0"}\nLine limit: 1000\n\n\n'),
    "loki-api": document(
        lambda t, m: [str(ms(t) * 10**6), m],
        lambda values: {"status": "success", "data": {"result": [{"stream": {"pod": POD}, "values": values}]}},
    ),
    "logcli-jsonl": json_lines(lambda t, m: {"labels": {"pod": POD}, "line": m, "timestamp": shifted(t).isoformat()}),
    "google-json": document(google),
    "google-sink": json_lines(google),
    "google-csv": table(
        [
            "insertId",
            'labels."k8s-pod/app"',
            "resource.labels.pod_name",
            "sourceLocation.line",
            "textPayload",
            "timestamp",
        ],
        lambda t, m: ["a1", "chat", POD, "", m, iso(t)],
    ),
    "google-copied": each(lambda t, m: f"ERROR {iso(t)} [resource.labels.containerName: server] {m}"),
    "azure-csv": table(
        ["TimeGenerated [UTC]", *AZURE[1:]], lambda t, m: [f"{t:%-m/%-d/%Y, %-I:%M:%S.000 %p}", POD, "server", m]
    ),
    "azure-cli": document(lambda t, m: {"ContainerName_s": "chat", "Log_s": m, "TimeGenerated": iso(t)}),
    "azure-api": document(
        lambda t, m: [iso(t), POD, "server", m],
        lambda rows: {"tables": [{"name": "PrimaryResult", "columns": [{"name": n} for n in AZURE], "rows": rows}]},
    ),
    "splunk-csv": table(["_raw", "_time", "host", "tag::eventtype"], lambda t, m: [*splunk(t, m).values(), ""]),
    "splunk-json": json_lines(lambda t, m: {"preview": False, "result": splunk(t, m)}),
    "cloudwatch-csv": table(["timestamp", "message", "logStreamName"], lambda t, m: [ms(t), m, "ecs/chat/0a1b"]),
    "cloudwatch-events": document(cloudwatch, lambda events: {"events": events, "searchedLogStreams": []}),
    "cloudwatch-query": document(
        lambda t, m: [{"field": "@timestamp", "value": f"{t:%F %T}.000"}, {"field": "@message", "value": m}],
        lambda results: {"results": results, "status": "Complete"},
    ),
    "cloudwatch-markdown": each(
        lambda t, m: f"| {t:%F %T}.000 | {m} |",
        "**CloudWatch Logs Insights**\n---\n| @timestamp | @message |\n| --- | --- |\n",
    ),
    "cloudwatch-copied": each(lambda t, m: f"{shifted(t).isoformat(timespec='milliseconds')}\t{m}\tecs/chat/0a1b"),
    "aws-logs-tail": each(lambda t, m: f"{t.isoformat(timespec='microseconds')} ecs/chat/0a1b {m}"),
    "kibana-csv": table(["'@timestamp", "message"], lambda t, m: [f"{t:%b %-d, %Y @ %T}.000", m]),
    "elastic-api": document(
        lambda t, m: {"_id": "a", "_source": {"@timestamp": iso(t), "message": m, "kubernetes": {"pod_name": POD}}},
        lambda hits: {"took": 3, "hits": {"hits": hits}},
    ),
    "any-json-lines": json_lines(lambda t, m: {"time": iso(t), "message": m}),
    "semicolons": table(DATADOG, lambda t, m: [f"{t:%d.%m.%Y %T}", "i-0a1b", "chat", m], delimiter=";"),
    "tabs": table(["Date", "Time", "Message"], lambda t, m: [f"{t:%F}", f"{t:%T}", m], delimiter="\t"),
    "renamed-time": table(["Zeit", "Message"], lambda t, m: [iso(t), m]),
    "titled": table(DATADOG, lambda t, m: [iso(t), "i-0a1b", "chat", m], title="Logs of chat, last hour\n\n"),
}


def notebook(text, source="!./serve.sh"):
    output = {"name": "stderr", "output_type": "stream", "text": text.splitlines(keepends=True)}
    cells = [
        {"cell_type": "markdown", "metadata": {}, "source": ["RuntimeError: what we saw last week"]},
        {"cell_type": "code", "metadata": {}, "outputs": [output], "source": [source]},
    ]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}, indent=1)


def stern(text, lead=f"{POD} server "):
    return f"+ {POD} › server\n" + joined(lead + line for line in lines_of(text))
