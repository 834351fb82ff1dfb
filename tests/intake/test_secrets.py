import itertools
import json
import random
import string

import pytest

from tests.intake import wrappings
from tests.intake.reading import clean, clean_files, texts
from triage.analysis.clean import Cleaner, redact_text
from triage.analysis.clean.chunks import CHUNK_BYTES
from triage.analysis.diagnosis import Redaction
from triage.analysis.errors import LimitExceeded

# Each @@ becomes a random value, so that nothing here looks like a real token.
FORMS = [
    "using hf_@@ to log in",
    "Incorrect key provided: sk-proj-@@.",
    "cloning with ghp_@@",
    "github_pat_@@",
    "posting as xoxb-12-@@",
    "POST https://hooks.slack.com/services/T01/B02/@@ 404",
    "$ HF_TOKEN=@@ VLLM_API_KEY='a @@' vllm serve m",
    "pulling with nvapi-@@",
    "session eyJ@@.eyJ@@.@@ expired",
    "curl -H 'Authorization: Bearer @@' localhost:8000",
    'curl -s -u admin:@@ "localhost:8000"',
    "docker login nvcr.io -u me -p @@",
    "headers={'authorization': 'Basic @@==', 'accept': '*/*'}",
    "Authorization: Basic @@",
    "headers=[(b'x-api-key', b'@@')]",
    "X-API-Key: @@",
    "Cookie: session=@@",
    "amqp://app:p@ss@@@broker/",
    "connecting to redis://:@@@cache:6379/0",
    "postgres://app:@@!@@@db/app",
    "pip install git+https://@@@git.example/x.git",
    "GET https://s3.example/m.bin?X-Amz-Credential=@@%2Fus&X-Amz-Signature=@@&X-Amz-Security-Token=@@&x=1",
    "https://blob.example/m?sv=2021&sig=@@%3D",
    "GET /v1/models?key=@@ HTTP/1.1",
    'Args { ngrok_authtoken: Some("@@"), api_key: Some("@@"), port: 80 }',
    'Args {\n    api_key: Some(\n        "@@",\n    ),\n    port: 80,\n}',
    "args: Namespace(api_key='@@', hf_token='@@', port=8000)",
    "non-default args: {'api_key': ['@@', '@@'], 'port': 8000}",
    "ServerArgs(admin_api_key='@@', ssl_keyfile_password='two @@')",
    "vllm serve m --api-key @@ 1@@ --port 1",
    "vllm serve m --api-key=@@ --hf-token '@@'",
    "vllm serve m --api-key \\\n  @@",
    "hf auth login --token @@",
    'command: ["--api-key", "@@", "--port", "1"]',
    "args:\n  - --api-key\n  - @@\n  - --port",
    'args:\n  - "--api-key"\n  - "@@"',
    "docker run -e HF_TOKEN=@@ -e DB_PASSWORD=a&b,@@ image",
    'export AWS_SECRET_ACCESS_KEY="@@/@@"',
    "aws_secret_access_key = @@",
    "STRIPE_KEY=@@",
    "    HUGGING_FACE_HUB_TOKEN:   @@",
    "env:\n  - name: VLLM_API_KEY\n    value: @@\n  - name: PORT",
    'env:\n  - name: HF_TOKEN\n    value: "@@"',
    '[{"name": "HF_TOKEN", "value": "@@"}]',
    "env:\n  - value: @@\n    name: VLLM_API_KEY\n  - name: PORT",
    '[{"value": "@@", "name": "HF_TOKEN"}]',
    "password: |\n  @@\nport: 1",
    "clientSecret: '@@'",
    '{"accessToken":"@@","n":1}',
    r'body="{\"api_key\": \"@@\", \"password\": \"a\\\"@@\"}"',
    "╭─ locals ─╮\n│ │  token = '@@'  │ │\n╰─╯",
    "╭─ locals ─╮\n│ │ api_key = '@@ │ │\n│ │   @@'   │ │\n╰─╯",
    "\x1b[3mapi_key\x1b[0m\x1b[2m=\x1b[0m\x1b[33m'@@'\x1b[0m",
    "-----BEGIN RSA PRIVATE" + " KEY-----\n@@@@\n@@@@\n@@\n-----END RSA PRIVATE KEY-----",
    r'{"pem": "-----BEGIN PRIVATE' + r' KEY-----\n@@@@\n@@@@\n-----END PRIVATE KEY-----\n"}',
]
INNOCENT = """\
Args { max_total_tokens: Some(2048), api_key: None, tokenizer_config_path: None, ngrok_authtoken: None }
    api_key: None,
    revision: Some(
        "0c351dd01ed87e9c1b53cbc748cba10e6187ff3b",
    ),
Namespace(api_key=None, hf_token=True, tokenizer='org/Model-7B', allow_credentials=False, ssl_keyfile=None)
{'api_key': '***', 'admin_api_key': '<redacted>', 'password': '', 'eos_token': '<|im_end|>', 'pad_token': '[PAD]'}
docker run -e HF_TOKEN=$HF_TOKEN -e API_KEY=${API_KEY} -e HUGGING_FACE_HUB_TOKEN=<secret> -e TOKEN=... image:3.2.1
export HF_TOKEN=hf_xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx PWD=/srv GOOGLE_APPLICATION_CREDENTIALS=/keys/a.json
LocalTokenNotFoundError: Token is required (`token=True`), but no token found.
Decode batch. #running-req: 1, #token: 157696, token usage: 0.98, gen throughput (token/s): 11.6, #new-token: 7
time_per_token="44.483315ms" print_info: EOS token        = 151645 '<|im_end|>'
    info = whoami(token=token, api_key=args.api_key, password=db_password)
    token = get_token_to_send(token)
    fields = {"hf_token": token}; environ["HF_TOKEN"] = hf_token; info(token=token).sha
    _login(token=token, add_to_git_credential=add_to_git_credential)
    def load(token: Optional[str] = None, api_key: str = None):
usage: vllm [--api-key API_KEY [API_KEY ...]] [--hf-token [HF_TOKEN]]
vllm: error: argument --api-key: expected at least one argument
Pass --api-key to protect the server. Invalid token: please log in again. Bearer authentication is required.
KeyError: 'model.layers.0.self_attn.key' Missing key: model.embed_tokens.weight, cache_key=5f2a9c01d3
in hf_raise_for_status hf_hub_download_to_cache_dir task-specific-Adapter-For-Llama3
http://localhost:8000/v1@latest git@github.com:org/repo.git image@sha256:0c351dd01ed87e9c1b53cbc748cba10e
TypeError: incompatible signature: forward(x) post_grad_custom_post_pass=PostGradPassManager
  - name: HF_TOKEN
    valueFrom:
      secretKeyRef:
        key: token
    HF_TOKEN:  <set to the key 'token' in secret 'hub'>  Optional: false
Enter your token:
Login successful
"""


def filled(form, rng):
    values = []
    while "@@" in form:
        values.append("K7" + "".join(rng.choices(string.ascii_letters + string.digits, k=30)))
        form = form.replace("@@", values[-1], 1)
    return form, values


def leaked(values, text):
    return [value for value in values if any(value[start : start + 8] in text for start in range(len(value) - 7))]


@pytest.mark.parametrize("form", FORMS)
def test_secret_goes_and_lines_stay(form):
    text, values = filled(form, random.Random(1))
    result = clean(text)
    assert not leaked(values, result), result
    assert result.count("\n") == text.count("\n")
    assert clean(result) == result


@pytest.mark.parametrize("steps", wrappings.ALL, ids="+".join)
def test_secrets_go_under_every_wrapping(steps):
    for seed in range(3):
        rng = random.Random(seed)
        logs = [filled(form, rng) for form in rng.sample(FORMS, len(FORMS))]
        result = clean(wrappings.wrap(wrappings.joined(text for text, _ in logs), steps, seed))
        readable = result + "\n".join(texts(result))
        assert [text for text, values in logs if leaked(values, readable)] == []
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


def test_names_without_values_do_not_get_the_slow_look(monkeypatch):
    monkeypatch.setattr("triage.analysis.clean.named_secrets.on_other_lines", None)
    text = "token:\npassword:\nINFO next token:\nINFO done\napi_key=None, the key point\n" * 100
    assert clean(text) == text


def test_text_that_takes_too_long_to_search_is_refused(monkeypatch):
    monkeypatch.setattr("triage.analysis.clean.allowance.thread_time", itertools.count().__next__)
    assert clean("token=1\n" * 100)
    with pytest.raises(LimitExceeded, match="TRIAGE_MAX_REDACTION_SECONDS"):
        clean("token=1\n" * 10_000)


def test_other_strings_lose_the_values_that_the_incident_gave_away():
    text, (value,) = filled("API_KEY=@@\n", random.Random(7))
    cleaner = Cleaner()
    clean(text, cleaner)
    assert cleaner.redact(f"refused {value}") == "refused [redacted]"
