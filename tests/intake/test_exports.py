import copy
import io
import json
import tracemalloc

import pytest
import yaml

from tests.intake import exporting, wrappings
from tests.intake.exporting import EXPORTS, rows_of
from tests.intake.reading import clean, numbered, peeled, texts
from tests.intake.test_peel import OWN_LINES, TRACEBACK
from triage.analysis.errors import LimitExceeded, UnreadableLog
from triage.analysis.lines.exports import reader_for
from triage.analysis.stages import analyze_streams, facts_of_text
from triage.analysis.text import Line

LOG = wrappings.joined(['INFO 03-14 23:59:59 a, "b"; c | d \\ é', *TRACEBACK, "[1/2] done", "{0} left", "Killed"])
LINES = wrappings.lines_of(LOG)


def diagnosis_of(text):
    return analyze_streams([("server.log", io.BytesIO(text.encode()))])


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_lines_oldest_first(name, newest_first):
    export = clean(EXPORTS[name](rows_of(LOG, newest_first=newest_first)))
    lines = peeled(export)[-len(LINES) :]
    assert [line.text for line in lines] == LINES
    assert (lines[0].time[:19], lines[-1].time[:19]) == ("2025-03-14T23:59:59", "2025-03-15T00:00:01")
    assert "Killed" in export.split("\n")[lines[-1].number - 1]
    assert {line.level for line in lines} == {None}


@pytest.mark.parametrize("name", ["datadog-csv", "google-json", "grafana-json", "splunk-json", "aws-logs-tail"])
def test_where_chunks_end_does_not_matter(name):
    export = EXPORTS[name](rows_of(LOG.replace("é", "e"), newest_first=True)).encode()
    assert numbered(export, step=7) == numbered(export)


@pytest.mark.parametrize("name", ["datadog-csv", "google-json", "splunk-json", "cloudwatch-copied"])
def test_a_message_of_several_lines_stays_upright_in_an_export_that_runs_newest_first(name):
    (early, _), *_, (late, _) = rows_of(LOG, newest_first=False)
    assert texts(EXPORTS[name]([(late, "\n".join(TRACEBACK)), (early, "Loading")])) == ["Loading", *TRACEBACK]


def test_a_large_export_is_ordered_in_little_memory():
    def chunks():
        yield b"timestamp,message\n"
        for second in reversed(range(24)):
            yield b"".join(b"%d,%b\n" % (1741078800000 + second * 1000 - n, b"x" * 10_000) for n in range(100))

    tracemalloc.start()
    numbers = [number for batch in reader_for("a.csv", next(chunks()))(chunks()) for number in batch.numbers]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert numbers == list(range(2401, 1, -1))
    assert peak < 12_000_000


def test_records_of_a_document_larger_than_a_chunk_are_all_read():
    rows = rows_of(wrappings.joined(f"{n} {'x' * 3000}" for n in range(1200)), newest_first=True)
    for name in ("grafana-json", "loki-api"):
        assert [int(text.split()[0]) for text in texts(EXPORTS[name](rows))] == list(range(1200))


@pytest.mark.parametrize(
    ("later", "earlier", "time"),
    [
        ("13/03/2025 00:00:01", "12/03/2025 23:59:59", "2025-03-12T23:59:59.000000"),
        ("01/04/2025 00:00:01", "31/03/2025 23:59:59", "2025-03-31T23:59:59.000000"),
        ("03/05/2025 12:00:01 AM", "03/04/2025 11:59:59 PM", "2025-03-04T23:59:59.000000"),
        ("03/04/2025 10:00", "03/04/2025 9:59", None),
        ("2025-03-04 08:00:01 UTC", "2025-03-04 09:00:00 GMT+1", "2025-03-04T08:00:00.000000Z"),
        ("2025-03-04 09:00:00,2", "2025-03-04 09:00:00,15", "2025-03-04T09:00:00.150000"),
        ("1741078800.5", "1741078800250", "2025-03-04T09:00:00.250000Z"),
    ],
)
def test_times_are_compared_as_times(later, earlier, time):
    assert peeled(f"time;message\n{later};b\n{earlier};a\n")[0] == Line(3, "a", time)


def test_pods_that_share_an_export_are_told_apart():
    streams = [
        {"stream": {"pod": pod, "container": "server"}, "values": [[f"174107880{n}000000000", str(n)] for n in seconds]}
        for pod, seconds in [("a-0", [3, 1]), ("b-0", [4, 2])]
    ]
    lines = peeled(json.dumps({"data": {"result": streams}}))
    assert [f"{line.source} {line.text}" for line in lines] == [f"{'ba'[n % 2]}-0/server {n}" for n in range(1, 5)]


def test_a_programs_own_record_inside_an_export_keeps_its_level_and_traceback():
    payload = {"levelname": "ERROR", "message": TRACEBACK[0], "exc_info": "\n".join(TRACEBACK[1:])}
    lines = peeled(json.dumps([{"jsonPayload": payload, "timestamp": "2025-03-04T09:00:00Z"}], indent=2))
    assert [(line.text, line.level) for line in lines] == [(text, "ERROR") for text in TRACEBACK]


@pytest.mark.parametrize("name", ["datadog-csv", "datadog-api", "grafana-json", "splunk-json"])
def test_an_export_that_is_cut_off_is_read_up_to_the_cut(name):
    export = EXPORTS[name](rows_of(LOG, newest_first=False))
    assert texts(export[: export.index("Killed") + 4]) == [*LINES[:-1], "Kill"]


@pytest.mark.parametrize("name", ["cloudwatch-csv", "google-json"])
def test_a_log_below_an_export_is_kept(name):
    assert (
        texts(EXPORTS[name](rows_of(LOG, newest_first=False)) + "\nValueError: a, b, c\n")[-1] == "ValueError: a, b, c"
    )


@pytest.mark.parametrize(
    ("export", "complaint"),
    [
        (
            "Date,Host,Said\n" + "2025-03-04T09:00:00Z,a,KeyError: 1\n" * 3,
            "which column is the message: Date, Host, Said",
        ),
        ("Zeit;Text\n" + "04.03.2025 09:00:00;KeyError: 1\n" * 3, "which column is the message: Zeit, Text"),
        (json.dumps([{"timestamp": 1741078800, "said": "KeyError: 1"}] * 3), "is the message: timestamp, said"),
        ('{"timestamp": 1741078800, "said": "KeyError: 1"}\n' * 3, "is the message: timestamp, said"),
        ("timestamp,message\n1.74108E+12,b\n1.74108E+12,a\n", r"`1.74108E\+12` in line 2 is no date and time"),
        ('"Date","Content",""\n"2025-03-04T09:00:00Z","",""\n', "has no messages"),
        ("timestamp,message\n00:01.2,b\n00:00.1,a\n", "`00:01.2` in line 2 is no date and time"),
    ],
)
def test_an_export_that_cannot_be_read_says_why(export, complaint):
    with pytest.raises(UnreadableLog, match=f"^server.log: .*{complaint}"):
        texts(export)


@pytest.mark.parametrize(
    "start", ['time,message\n1741078800,"', '[{"time":1741078800,"message":"a"},"', "<html><a b='"]
)
def test_a_record_without_end_is_refused(start):
    with pytest.raises(LimitExceeded):
        texts(start + "x" * 19 * 1024**2)


@pytest.mark.parametrize(
    "text",
    [
        OWN_LINES,
        *(wrappings.wrap(OWN_LINES, [name]).decode() for name in ("docker", "json-logging", "journald-json")),
        "Hello, I get this\nKeyError: 1\n",
        "timestamp, name, memory.used [MiB]\n2025/03/04 09:00:00.123, NVIDIA H100, 0 MiB\n" + LOG,
        "2025-03-04T09:00:00.123Z\tERROR\tsetup\tno GPU\n" * 3,
        "Fatal Python error: Aborted\n" + '  File "a.py", line 1 in run\n' * 9,
        "Thanks, we will look\n## a, 2025-03-04T09:00:00Z\nIt fails\n## b, 2025-03-04T09:00:01Z\nSame\n",
        "".join(f"[rank0]: {line}" for line in TRACEBACK * 2),
        "timestamp, name, memory.used [MiB]\n" + "2025/03/04 09:00:00.123, NVIDIA H100 80GB HBM3, 0 MiB\n" * 9,
        json.dumps([{"timestamp": 1741078800, "latency": 0.25}] * 3),
        "llama-2 is not supported\n" + LOG,
        json.dumps([{"Id": "0a1b", "Created": "2025-03-04T09:00:00Z", "State": {"OOMKilled": True}}], indent=4),
        json.dumps({"error": {"message": "CUDA out of memory", "code": 500}}, indent=2),
        "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n  - image: a\n",
        "KeyError: 'a'",
        "".join(TRACEBACK),
        " ".join(f"INFO 03-04 09:00:0{n} [core.py:1] Loading" for n in range(9)),
        "\\n".join(f"INFO 03-04 09:00:0{n} [core.py:1] Loading" for n in range(9)),
    ],
)
def test_other_text_is_no_export(text):
    assert reader_for("server.log", text.encode()) is None


@pytest.mark.parametrize("lead", ["chat-0 server ", "serving chat-0 server ", "chat-7d9c8b6f54-x2k4p server "])
def test_stern(lead):
    lines = peeled(exporting.stern(LOG, lead))[1:]
    assert [line.text for line in lines] == LINES
    assert {line.source for line in lines} == {"/".join(lead.split()[-2:])}


@pytest.mark.parametrize("start", ["INFO 03-04 09:00:00 ", "[2025-03-04 09:00:00 TP0] ", "llm-1  | ", "load_tensors: "])
def test_a_log_without_its_line_ends_names_the_cause(start):
    with pytest.raises(UnreadableLog, match="--data-binary"):
        texts("".join(start + line for line in LINES))


def test_a_logged_prompt_does_not_hide_the_records_that_share_its_line():
    prompt = "INFO 03-04 09:00:00 [logger.py:1] Received request cmpl-1: prompt: 'Say hello to all of us'\n"
    export = EXPORTS["grafana-json"](rows_of(prompt + wrappings.joined(TRACEBACK), newest_first=False))
    assert diagnosis_of(export).root_cause.type == "KeyError"


def test_a_line_of_loki_is_kept_if_its_time_was_taken_for_a_secret():
    assert texts(json.dumps({"values": [["1741078800000000000", "a"], ["[redacted]", "b"]]})) == ["a", "b"]


@pytest.mark.parametrize("name", EXPORTS)
def test_secrets_go_from_an_export(name):
    secret = "Zq8" + "xK2mP9vL4nR7"
    log = f'Namespace(api_key="{secret}1")\nexport MY_PASSWORD={secret}2\nGET http://a:{secret}3@h/x\nKilled\n'
    export = clean(EXPORTS[name](rows_of(log, newest_first=True)))
    assert secret not in export
    assert texts(export)[-4:] == wrappings.lines_of(clean(log))


def test_logcli():
    export = '2025-03-04T09:00:01+01:00 {pod="b-0"}  b\n2025-03-04T09:00:00+01:00 {pod="a-10"} a\n'
    assert [(line.source, line.text) for line in peeled(export)] == [("a-10", "a"), ("b-0", "b")]


def test_a_notebook_gives_each_cells_code_and_then_its_output():
    assert texts(exporting.notebook(LOG, "!vllm serve org/model")) == ["!vllm serve org/model", *LINES]


POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "chat-0"},
    "spec": {"containers": [{"args": ["--model", "org/model"], "image": "vllm/vllm-openai:v0.11.0", "name": "server"}]},
    "status": {
        "containerStatuses": [
            {
                "lastState": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}},
                "name": "server",
                "state": {"waiting": {"message": "back-off " + "very " * 30 + "long", "reason": "CrashLoopBackOff"}},
            }
        ]
    },
}
DUMPS = {"json": lambda value: json.dumps(value, indent=4), "yaml": yaml.safe_dump}


def listed(*items):
    return {"apiVersion": "v1", "items": list(items), "kind": "List", "metadata": {"resourceVersion": ""}}


def event(second, reason, message):
    stamp, about = f"2025-03-04T09:00:0{second}Z", {"kind": "Pod", "name": "chat-0"}
    return {"apiVersion": "v1", "involvedObject": about, "lastTimestamp": stamp, "metadata": {}} | {
        "message": message,
        "reason": reason,
        "type": "Normal",
    }


@pytest.mark.parametrize("form", DUMPS)
@pytest.mark.parametrize("value", [POD, listed(POD, copy.deepcopy(POD))], ids=["pod", "list"])
def test_a_pod_reads_as_kubectl_describes_it(form, value):
    source = "$ kubectl get pod\n" + DUMPS[form](value) + "\nKeyError: 'a'\n"
    numbers = {" ".join(line.text.split()): line.number for line in peeled(source)}
    assert "OOMKilled" in source.split("\n")[numbers["Reason: OOMKilled"] - 1]
    assert "137" in source.split("\n")[numbers["Exit Code: 137"] - 1]
    assert {"Reason: CrashLoopBackOff", f"Message: back-off {'very ' * 30}long", "KeyError: 'a'"} <= numbers.keys()


@pytest.mark.parametrize("form", DUMPS)
def test_a_pod_gives_its_cause_and_its_launch(form):
    facts = facts_of_text(DUMPS[form](POD))
    assert "OOMKilled" in diagnosis_of(DUMPS[form](POD)).root_cause.message
    assert facts.deciding_run.args["model"] == "org/model"


@pytest.mark.parametrize("form", DUMPS)
def test_events_are_put_in_order(form):
    source = DUMPS[form](listed(event(2, "Started", "Started container server"), event(1, "Pulled", "Pulled it")))
    assert [line.text.split()[1:4] for line in peeled(source) if "Normal" in line.text] == [
        ["Pulled", "kubelet", "Pulled"],
        ["Started", "kubelet", "Started"],
    ]


def test_an_unreadable_export_beside_a_log_is_a_notice():
    export = ("rows.csv", b"time,message\n1.74108E+12,one\n1.74108E+12,two\n")
    log = ("server.log", b"torch.OutOfMemoryError: CUDA out of memory.\n")
    diagnosis = analyze_streams((name, io.BytesIO(data)) for name, data in (export, log))
    assert diagnosis.root_cause.file == "server.log"
    (notice,) = diagnosis.notices
    assert notice.startswith("rows.csv: Cannot order the rows")
    with pytest.raises(UnreadableLog, match="Cannot order the rows"):
        analyze_streams([(export[0], io.BytesIO(export[1]))])
