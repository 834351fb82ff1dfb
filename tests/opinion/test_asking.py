"""The request, each way in which it can fail, and `triage analyze --ask`."""

import json

import pytest

from tests.support.logs import healthy_log, unknown_crash_log
from tests.support.model_server import answer, fix
from tests.support.waiting import free_port
from triage.asking.advice import ask
from triage.asking.model import Model, NoOpinion

TOO_LONG = "context is too short"


@pytest.mark.parametrize(
    ("status", "body", "headers", "said"),
    [
        (429, {}, {"Retry-After": "30"}, "rate-limited (HTTP 429). Try again in 30 seconds."),
        (401, {"error": {"message": "Wrong key KEY"}}, {}, "Check TRIAGE_MODEL_KEY"),
        (500, {"error": {"message": "No worker\nfor KEY \x1b[2J"}}, {}, "HTTP 500: No worker for [key]"),
        (404, {"error": "model 'x' not found"}, {}, "HTTP 404: model 'x' not found."),
        (502, b"<html>Bad gateway</html>", {}, "HTTP 502."),
        (307, b"", {"Location": "/elsewhere"}, "redirects"),
        (400, {"message": "This model's maximum context length is 2048 tokens."}, {}, TOO_LONG),
        (400, {"message": "The input (4100 tokens) is longer than the model's context length"}, {}, TOO_LONG),
        (400, {"error": {"message": "the request exceeds the available context size"}}, {}, TOO_LONG),
        (200, b"<html>Sign in</html>", {}, "no chat completion"),
        (200, {"choices": []}, {}, "no chat completion"),
        (200, {"choices": [{"message": {"content": 7}}]}, {}, "no chat completion"),
        (200, {"choices": [{"message": {"content": None}}]}, {}, "not in the form"),
        (200, {"choices": [{"message": {"content": "Bananas."}}]}, {}, "not in the form"),
        (200, {"choices": [{"message": {"content": '{"cause": "", "fixes": []}'}}]}, {}, "not in the form"),
        (200, {"choices": [{"message": {"content": '{"cau'}, "finish_reason": "length"}]}, {}, "ran out of context"),
        pytest.param(200, b" " * 2**21, {}, "longer than 1 MiB", id="endless"),
    ],
)
def test_a_failure_is_one_line_without_the_key(stand_in, key, status, body, headers, said):
    stand_in.sends(status, body if isinstance(body, bytes) else json.dumps(body).replace("KEY", key).encode(), headers)
    with pytest.raises(NoOpinion) as raised:
        ask(Model(stand_in.url, "keeper", key), "Why?")
    line = str(raised.value)
    assert said in line and line.isprintable() and key not in line
    assert len(stand_in.requests) == 1


def test_an_answer_that_trickles_is_cut_off(stand_in):
    stand_in.may_answer.clear()
    with pytest.raises(NoOpinion, match="did not answer within 1 seconds"):
        ask(Model(stand_in.url, seconds=1), "Why?")


def test_a_server_that_is_down_is_named_without_its_password(key):
    with pytest.raises(NoOpinion, match=r"at http://127.0.0.1:\d+/v1 cannot be reached") as raised:
        ask(Model(f"http://ines:{key}@127.0.0.1:{free_port()}/v1"), "Why?")
    assert key not in str(raised.value)


def test_a_key_in_the_answer_is_removed(stand_in, key):
    stand_in.says(answer(fix(key, ("set-flag", key, key)), cause=f"The key {key} is wrong."))
    model = Model(stand_in.url, key=key)
    assert key not in repr([model, ask(model, "Why?")])


def test_the_command_adds_an_opinion_and_alters_nothing(shell, stand_in, key):
    secret = "hf_" + "Zq7Lm2Xw9Kd4Rt6Vb8Nc3Hy5Js1Pf0GaUe"[::-1]
    shell.write("crash.log", unknown_crash_log() + f"HF_TOKEN={secret}\n")
    shell.env.update(TRIAGE_MODEL_URL=stand_in.url + "/", TRIAGE_MODEL="keeper", TRIAGE_MODEL_KEY=key)
    plain = shell.triage("analyze", "crash.log", "--format", "json")
    assert stand_in.requests == [] and json.loads(plain.stdout)["opinion"] is None

    asked = shell.triage("analyze", "crash.log", "--format", "json", "--ask")
    result, [request] = json.loads(asked.stdout), stand_in.requests
    assert (asked.returncode, asked.stderr, result | {"opinion": None}) == (1, "", json.loads(plain.stdout))
    assert (result["opinion"]["model"], result["opinion"]["fixes"][0]["change"]) == ("keeper", "--max-model-len 4096")
    assert (request.path, request.headers["Authorization"]) == ("/v1/chat/completions", f"Bearer {key}")
    assert request.json["response_format"]["json_schema"]["schema"]["required"] == ["cause", "evidence", "fixes"]
    assert request.text.startswith(shell.triage("analyze", "crash.log", "--format", "brief").stdout)
    assert secret not in request.text

    text = shell.triage("analyze", "crash.log", "--ask").stdout
    assert "Second opinion  from keeper" in text and "--max-model-len 4096" in text and "crash.log:9" in text


@pytest.mark.parametrize(
    ("url", "log", "code", "said"),
    [
        ("", unknown_crash_log(), 1, "Nothing was sent"),
        ("gpu-7:8000", unknown_crash_log(), 1, "TRIAGE_MODEL_URL must be"),
        (None, healthy_log(), 0, "HTTP 503"),
    ],
    ids=["unset", "malformed", "failing"],
)
def test_without_an_answer_the_command_says_one_line_more(shell, stand_in, url, log, code, said):
    stand_in.sends(503, {})
    env = {"TRIAGE_MODEL_URL": stand_in.url if url is None else url}
    done = shell.triage("analyze", "-", "--ask", stdin=log, env=env)
    assert (done.returncode, done.stdout) == (code, shell.triage("analyze", "-", stdin=log).stdout)
    assert said in done.stderr and done.stderr.count("\n") == 1
