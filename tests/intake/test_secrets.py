import json
import random
import re
from time import process_time

import pytest

from tests.intake import exporting, wrappings
from tests.intake.reading import clean, clean_files, texts
from tests.intake.secret_forms import FORMS, INNOCENT, filled, leaked
from triage.analysis.clean import Cleaner, redact_text
from triage.analysis.clean.chunks import CHUNK_BYTES
from triage.analysis.diagnosis import Redaction
from triage.analysis.errors import LimitExceeded
from triage.analysis.limits import Limits

WHOLE_NAMES = [form for form in FORMS if not re.search(r"(?:HF_TO|api-k|hf_abCD)\n", form)]


@pytest.mark.parametrize("form", FORMS)
def test_secret_goes_and_lines_stay(form):
    text, values = filled(form, random.Random(1))
    result = clean(text)
    assert not leaked(values, result), result
    assert result.count("\n") == text.count("\n")
    assert clean(result) == result


@pytest.mark.parametrize("steps", wrappings.ALL, ids="+".join)
def test_secrets_go_under_every_wrapping(steps):
    rng = random.Random(str(steps))
    logs = [filled(form, rng) for form in rng.sample(FORMS, len(FORMS))]
    result = clean(wrappings.wrap(wrappings.joined(text for text, _ in logs), steps))
    readable = result + "\n".join(texts(result))
    left = set(leaked([value for _, values in logs for value in values], readable))
    assert [text for text, values in logs if left.intersection(values)] == []
    assert clean(result) == result


@pytest.mark.parametrize("steps", wrappings.ALL, ids="+".join)
def test_innocent_values_stay_under_every_wrapping(steps):
    cleaner = Cleaner()
    result = clean(wrappings.wrap(INNOCENT, steps), cleaner)
    assert [result.split("\n")[redaction.line - 1] for redaction in cleaner.redactions] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Namespace(api_key='abc', port=1)", "Namespace(api_key='[redacted]', port=1)"),
        ("Args(password=hunter2, port=1)", "Args(password=[redacted], port=1)"),
        ("serve --api-key 123456 --port 1", "serve --api-key [redacted] --port 1"),
        ("serve --api-key token-abc123", "serve --api-key [redacted]"),
        ("PASSWORD=letmein ./run", "PASSWORD=[redacted] ./run"),
        ("redis://app:pw@cache:6379/0", "redis://app:[redacted]@cache:6379/0"),
        ("HF_TOKEN=abc serve --api-key xyz", "HF_TOKEN=[redacted] serve --api-key [redacted]"),
        ("sent triage_" + "0f" * 20, "sent [redacted]"),
        ("id AKIA" + "B7" * 8 + ".", "id [redacted]."),
    ],
)
def test_only_the_value_goes(text, expected):
    assert redact_text(text) == expected


@pytest.mark.parametrize("value", ["MapleRiver21", "silver-otter-7", "k9#Tq!v2$Lm.x"])
@pytest.mark.parametrize(
    "form",
    [
        "| name | password | role |\n|---|---|---|\n| vllm-worker-01 | @@ | admin |",
        "setting password to '@@'",
        'credentials = ("admin", "@@")',
        "login: admin / @@",
        "api_key: !!str @@",
        "token @@ expired",
    ],
)
def test_a_value_that_a_person_chose_goes(form, value):
    assert clean(form.replace("@@", value)) == form.replace("@@", "[redacted]")


@pytest.mark.parametrize("margin", ["", "| ", "2026-01-02 03:04:05,678 ", "INFO 01-02 03:04:05 [setup.py:12] "])
@pytest.mark.parametrize("spacer", ["", "-" * 70])
@pytest.mark.parametrize("gap", [0, 4, 100])
def test_an_announced_secret_goes_after_blank_lines_and_rulers(margin, spacer, gap):
    lines = ["Copy the password below to sign in.", *[spacer] * gap, "@@", "done now"]
    text, values = filled("".join(f"{margin}{line}\n" for line in lines), random.Random(1))
    assert values
    assert not leaked(values, clean(text))


@pytest.mark.parametrize("lead", [r"hf\_", r"ghp\_", r"github\_pat\_"])
def test_a_token_that_was_escaped_for_markdown_goes(lead):
    text, values = filled(f"using {lead}@@ now", random.Random(1))
    assert values
    assert not leaked(values, clean(text))


def test_secrets_go_in_an_indented_block_between_prose():
    logs = [filled(form, random.Random(1)) for form in WHOLE_NAMES]
    paste = "It stops here.\n\n{}\nAny idea?\n".format
    indented = wrappings.QUOTINGS["indented for Markdown"]
    assert [text for text, values in logs if leaked(values, clean(paste(indented(f"{text}\n"))))] == []


PASTED = {
    "escaped": lambda text: re.sub(r"[][_*<>#|]", r"\\\g<0>", text),
    "bat": lambda text: wrappings.EXACT_CARRIERS["bat"](text, None),
    "diff": lambda text: wrappings.prefixed(lambda index: "+")(text, None),
    "indented below prose": lambda text: "It stops here\n" + wrappings.QUOTINGS["indented for Markdown"](text),
}


@pytest.mark.parametrize("paste", PASTED)
def test_a_secret_goes_with_no_other_near_it_to_draw_the_search(paste):
    rng = random.Random(0)
    logs = [filled(form, rng) for form in WHOLE_NAMES]
    assert [text for text, values in logs if leaked(values, clean(PASTED[paste](f"{text}\n")))] == []


def test_a_further_api_key_needs_no_digit():
    assert (
        clean("vllm serve m --api-key first qWeRtyUiop --port 1")
        == "vllm serve m --api-key [redacted] [redacted] --port 1"
    )


def test_docker_records_stay_valid_json():
    text = wrappings.joined(filled(form, random.Random(2))[0] for form in FORMS)
    records = [json.loads(line) for line in clean(wrappings.wrap(text, ["docker"])).splitlines()]
    assert len(records) == text.count("\n")
    assert all(record["stream"] == "stderr" and record["log"].endswith("\n") for record in records)


@pytest.mark.parametrize("carrier", ["kubectl-timestamps", "docker", "compose"])
def test_export_with_the_newest_line_first(carrier):
    text, values = filled('),\n    "@@",\napi_key: Some(\nport: 80,\n', random.Random(6))
    assert not leaked(values, clean(wrappings.wrap(text, [carrier])))


@pytest.mark.parametrize(
    "prefix",
    [
        "2026-01-05 09:00:00,120 - runner - INFO - ",
        "2026-01-05 09:00:00.120 | INFO     | app:run:12 - ",
        "2026-01-05 09:00:00,120 INFO runner.py:12 -- ",
        "I0105 09:00:04.115183 1 server.cc:997] ",
        "INFO:root:",
        "(Worker pid=4411, ip=10.0.0.2) ",
        "[2026-01-05 09:00:00 TP0] ",
        "(worker1, rank=1, pid=241, ip=10.0.0.3) ",
        "[rank0]: ",
        "E   ",
        "server.log:",
        "llm-7d9c8b7c6d-x2k4z server ",
        "orca-8b |",
        "2026-01-05 09:00:00 [INFO] runner: ",
        "serve_step.stdout> ",
        "<6>web.1 ",
        "#  supervisor:{index} +{index}ms » ",
        "ok: [gpu-7] => ",
        "time=09:00:{index:02} level=info child=llm ",
        "{{llm}}\t",
        "llm|",
    ],
)
def test_secrets_go_where_each_line_has_a_programs_prefix(prefix):
    rng = random.Random(0)
    logs = [filled(form, rng) for form in FORMS]
    relay = wrappings.prefixed(lambda index: prefix.format(index=index))
    result = clean(relay(wrappings.joined(text for text, _ in logs), rng))
    assert leaked([value for _, values in logs for value in values], result) == []


@pytest.mark.parametrize("others", ["<6>web.1 pool: worker idle", "<6>web.1 runner: Loading shard", "plain words"])
def test_a_programs_prefix_is_learnt_among_lines_that_begin_otherwise(others):
    rng, relay = random.Random(0), wrappings.prefixed(lambda index: "<6>web.1 runner: ")
    noise = wrappings.joined(f"{others} {name}" for name in "abcdef")
    logs = [filled(f"up\n{form}", rng) for form in WHOLE_NAMES]
    assert [text for text, values in logs if leaked(values, clean(noise + relay(text, rng) + noise))] == []


@pytest.mark.parametrize("quoting", wrappings.QUOTINGS)
def test_secrets_go_where_each_line_is_in_quotes(quoting):
    rng = random.Random(0)
    logs = [filled(form, rng) for form in WHOLE_NAMES]
    result = clean(wrappings.QUOTINGS[quoting](wrappings.joined(text for text, _ in logs)))
    assert [text for text, values in logs if leaked(values, result)] == []


def test_innocent_values_stay_under_a_programs_prefix():
    text = wrappings.prefixed(lambda index: "<6>web.1 runner: ")(INNOCENT, None)
    assert clean(text) == text


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("export", exporting.EXPORTS)
def test_secrets_go_in_every_export(export, newest_first):
    forms = [
        "API_KEY=@@",
        '{"token": "@@"}',
        "  --api-key\n  @@\n  --port",
        '  api_key: Some(\n    "@@",\n  ),',
        "  - name: HF_TOKEN\n    value: @@",
    ]
    for form in forms:
        text, values = filled(f"start\n{form}\nend\n", random.Random(form))
        rows = exporting.rows_of(text, newest_first=newest_first)
        assert not leaked(values, clean(exporting.EXPORTS[export](rows))), form


def test_kinds_and_lines_are_reported():
    text, _ = filled('start\nHF_TOKEN=hf_@@\napi_key: Some(\n  "@@",\n),\n', random.Random(3))
    cleaner = Cleaner()
    clean("routine\n" * 300_000 + text, cleaner)
    assert cleaner.redactions == [
        Redaction("huggingface-token", "server.log", 300_002),
        Redaction("api-key", "server.log", 300_004),
    ]


@pytest.mark.parametrize("filler", ["x", "x ", "x\n"])
@pytest.mark.parametrize("boundary", [CHUNK_BYTES, CHUNK_BYTES - 48 * 1024])
def test_secret_across_a_chunk_boundary(filler, boundary):
    text, values = filled(' api_key: Some("@@"),redis://a:@@@host,hf_@@,', random.Random(4))
    for before in range(5, len(text), 17):
        padding = (filler * boundary)[: boundary - before]
        result = clean(padding + text + padding)
        assert result == padding + redact_text(text) + padding
    assert not leaked(values, redact_text(text))


def test_a_log_that_was_cleaned_before_still_lists_its_lines():
    cleaner = Cleaner()
    clean(clean("start\npassword=hunter2\n"), cleaner)
    assert cleaner.redactions == [Redaction("already-redacted", "server.log", 2)]


def test_names_are_redacted():
    name, _ = filled("run-hf_@@.log", random.Random(5))
    assert list(clean_files(b"text", name=name)) == ["run-[redacted].log"]
    assert list(clean_files(wrappings.zipped({name: b"text"}))) == ["run-[redacted].log"]


def test_the_list_is_capped_but_every_secret_goes():
    cleaner = Cleaner()
    assert clean("password=hunter2\n" * 1500, cleaner) == "password=[redacted]\n" * 1500
    assert len(cleaner.redactions) == 1000
    assert "only the first 1,000" in cleaner.notices[0]


def test_a_value_in_the_next_json_record_goes_under_cri_partials():
    text, values = filled("password: |\n  @@", random.Random(1))
    records = wrappings.joined(json.dumps({"level": "INFO", "message": line}) for line in text.split("\n"))
    assert not leaked(values, "\n".join(texts(clean(wrappings.cri(records, random.Random(1), 30)))))


def test_a_flood_of_names_without_values_is_kept():
    text = "token:\npassword:\nINFO next token:\nINFO done\napi_key=None, the key point\n" * 2000
    assert clean(text) == text


@pytest.mark.parametrize("filler", ['"', " ", "\\", "a/", "| ", "[1", '{"log":"'])
def test_long_runs_near_a_name_are_searched_within_the_limit(filler):
    text = "1741078800000,x\ntoken:\n" + filler * (200_000 // len(filler)) + " end\n"
    assert clean(text) == text


@pytest.mark.parametrize("end", [" 200", '"', ""])
def test_a_header_on_every_line_goes_quickly_and_hides_no_other_secret(end):
    rng = random.Random(7)
    lines = [f"GET /{count} Authorization: Bearer K7{rng.randbytes(15).hex()}{end}" for count in range(40_000)]
    other, values = filled(" x-api-key: @@ redis://a:@@@db", rng)
    lines[20_000] += other
    started = process_time()
    result = clean(wrappings.joined(lines))
    assert process_time() - started < 5  # It needs under one, and ten if each line is searched.
    assert result.count(f"Bearer [redacted]{end}") == len(lines)
    assert not leaked(values, result)


def test_a_header_that_is_wrapped_on_every_line_goes_whole():
    rng = random.Random(8)
    values = [f"K7{rng.randbytes(20).hex()}" for _ in range(100)]
    assert not leaked(values, clean("".join(f"Authorization: Bearer {value[:20]}\n{value[20:]}\n" for value in values)))


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("export", exporting.EXPORTS)
def test_only_the_secret_goes_from_an_export(export, newest_first):
    for form in ["serve --api-key @@", "serve --api-key @@ --port 1", "API_KEY=@@", "  --api-key\n  @@\n  --port"]:
        text, (value,) = filled(f"start\nloading it\n{form}\nloaded it\nend\n", random.Random(form))
        exported = exporting.EXPORTS[export](exporting.rows_of(text, newest_first=newest_first))
        assert clean(exported) == exported.replace(value, "[redacted]"), form


def test_text_that_takes_too_long_to_search_is_refused():
    with pytest.raises(LimitExceeded, match="TRIAGE_MAX_REDACTION_SECONDS"):
        clean("password=hunter2\n" * 1000, Cleaner(Limits(redaction_seconds=0)))
