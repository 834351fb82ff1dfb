import base64
import hashlib
import hmac
import socket
import ssl
import subprocess
import threading
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone
from django.utils.http import http_date

from tests.support.logs import crash_log, healthy_log, unknown_crash_log
from tests.support.receiver import Receiver
from tests.support.requirements import program
from triage.issues.actions import set_state
from triage.notifications import sending
from triage.notifications.destinations import add_destination
from triage.notifications.guard import is_public
from triage.notifications.models import Delivery, Destination
from triage.notifications.sending import RETRY_DELAYS, attempt_delivery
from triage.pipeline.notify import send_test


@pytest.fixture
def webhook(project, receiver, settings):
    settings.ALLOW_PRIVATE_WEBHOOKS = True
    return add_destination(project, "webhook", receiver.url)


def deliver():
    for delivery in Delivery.objects.order_by("due_at"):
        attempt_delivery(delivery.pk, delivery.attempts)


def test_one_signed_message_for_a_crash_loop_and_one_when_it_returns(webhook, receiver, upload, other_project):
    reports = [upload(crash_log(), {"branch": "main"}) for _ in range(3)]
    upload(healthy_log())
    upload(unknown_crash_log(), project=other_project)
    set_state(reports[0].issue, "resolved")
    upload(crash_log())
    upload(crash_log())
    deliver()

    new, regressed = receiver.requests
    assert (new.json["type"], regressed.json["type"]) == ("issue.new", "issue.regressed")
    assert new.json["data"]["report"]["url"].endswith(f"/reports/{reports[0].pk}")
    assert new.json["data"]["match"]["fixes"]
    signed = f"{new.headers['webhook-id']}.{new.headers['webhook-timestamp']}.".encode() + new.body
    expected = hmac.new(base64.b64decode(webhook.secret[len("whsec_") :]), signed, hashlib.sha256).digest()
    assert new.headers["webhook-signature"] == "v1," + base64.b64encode(expected).decode()
    webhook.refresh_from_db()
    assert (webhook.last_succeeded, webhook.last_result, Delivery.objects.count()) == (True, "HTTP 200.", 0)


def test_log_text_cannot_mention_or_link_in_slack(webhook, receiver, upload):
    webhook.kind = "slack"
    webhook.save()
    upload(unknown_crash_log("` <!channel> & <https://evil.example|click>"))
    deliver()
    heading, cause = receiver.requests[0].json["text"].split("\n")
    assert "|New issue>" in heading
    assert cause == "`RuntimeError: ' &lt;!channel&gt; &amp; &lt;https://evil.example|click&gt;`"


def test_a_failure_is_shown_and_tried_again_under_the_same_id(webhook, receiver):
    receiver.statuses = [503]
    send_test(webhook)
    deliver()
    webhook.refresh_from_db()
    assert (webhook.last_succeeded, webhook.last_result) == (False, "HTTP 503. It will be tried again.")
    assert Delivery.objects.get().due_at > timezone.now()
    attempt_delivery(Delivery.objects.get().pk, 0)  # The broker repeats the first message.
    assert len(receiver.requests) == 1
    deliver()
    first, second = receiver.requests
    assert first.headers["webhook-id"] == second.headers["webhook-id"]
    assert not Delivery.objects.exists()


def test_retries_end(webhook, receiver):
    receiver.statuses = [500] * 20
    send_test(webhook)
    for _ in range(20):
        deliver()
    webhook.refresh_from_db()
    assert len(receiver.requests) == len(RETRY_DELAYS) + 1
    assert "Gave up" in webhook.last_result


@pytest.mark.parametrize(
    ("header", "seconds"),
    [("900", 900), ("a date", 900), ("9" * 400, 24 * 3600), ("soon", 5), ("-4", 5), ("Sun Nov  6 08:49:37 1994", 5)],
    ids=lambda value: str(value)[:12],
)
def test_retry_after_sets_the_next_attempt(webhook, receiver, header, seconds):
    before = timezone.now()
    receiver.statuses = [429]
    receiver.headers = {"Retry-After": http_date(before.timestamp() + 901) if header == "a date" else header}
    send_test(webhook)
    deliver()
    wait = timedelta(seconds=seconds)
    assert before + wait <= Delivery.objects.get().due_at <= timezone.now() + wait + timedelta(seconds=1)


def test_retry_after_holds_the_other_messages_too(webhook, receiver, upload):
    receiver.statuses, receiver.headers = [503], {"Retry-After": "900"}
    upload(crash_log())
    upload(unknown_crash_log())
    deliver()
    assert len(receiver.requests) == 1
    assert not Delivery.objects.filter(due_at__lt=timezone.now() + timedelta(seconds=800)).exists()
    Destination.objects.update(paused_until=timezone.now())
    deliver()
    assert (len(receiver.requests), Delivery.objects.count()) == (3, 0)


def test_410_turns_the_destination_off_until_a_test_succeeds(webhook, receiver, upload, owner_client, project):
    receiver.statuses = [410]
    upload(crash_log())
    upload(unknown_crash_log("the baker overslept"))
    deliver()
    upload(unknown_crash_log("the pilot is lost"))
    deliver()
    assert (len(receiver.requests), Delivery.objects.count()) == (1, 0)
    assert "410 Gone" in owner_client.get(f"/projects/{project.pk}/notifications").text
    send_test(webhook)
    deliver()
    upload(unknown_crash_log("the mason went home"))
    deliver()
    assert [request.json["type"] for request in receiver.requests] == ["issue.new", "test", "issue.new"]


def test_a_slow_receiver_is_waited_for(webhook, receiver):
    receiver.delay = 5.5
    send_test(webhook)
    deliver()
    webhook.refresh_from_db()
    assert webhook.last_succeeded


def test_a_redirect_is_not_followed(webhook, receiver):
    receiver.statuses = [307]
    send_test(webhook)
    deliver()
    webhook.refresh_from_db()
    assert [request.path for request in receiver.requests] == ["/hook"]
    assert (webhook.last_succeeded, Delivery.objects.count()) == (False, 0)


def test_a_private_destination_is_refused_when_added_and_again_when_used(webhook, project, receiver, settings):
    settings.ALLOW_PRIVATE_WEBHOOKS = False
    for host in ("127.0.0.1", "localhost", "2130706433"):
        with pytest.raises(ValidationError, match="private address"):
            add_destination(project, "webhook", receiver.url.replace("127.0.0.1", host))
    send_test(webhook)
    deliver()
    webhook.refresh_from_db()
    assert "TRIAGE_ALLOW_PRIVATE_WEBHOOKS" in webhook.last_result
    assert receiver.requests == []


@pytest.mark.parametrize("url", ["", "hooks", "file:///hook", "http://", "http://[::1", "http://127.0.0.1:99999"])
def test_what_is_no_web_address_is_refused(project, url):
    with pytest.raises(ValidationError, match="Enter a URL"):
        add_destination(project, "webhook", url)


def test_which_addresses_are_public():
    """Only compares numbers: nothing is resolved or connected to."""
    private = "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.9 192.168.1.1 169.254.7.7 100.64.0.1 224.0.0.9 255.255.255.255"
    private += " :: ::1 fe80::1 fc00::1 fec0::1 ff0e::1 ::ffff:10.1.2.3 ::10.1.2.3 64:ff9b::10.1.2.3 2002:a01:203::1"
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["93.184.0.1", "2a00::1", "::ffff:93.184.0.1", "64:ff9b::93.184.0.1"]))


def test_the_verifier_in_the_docs_accepts_our_signature_and_no_other(webhook, receiver):
    docs = (Path(__file__).parents[2] / "docs" / "notifications.md").read_text()
    example = {}
    exec(docs.split("```python")[1].split("```")[0], example)
    send_test(webhook)
    deliver()
    [request] = receiver.requests
    assert example["is_genuine"](webhook.secret, request.headers, request.body)
    assert not example["is_genuine"](webhook.secret, request.headers, request.body + b" ")


@pytest.mark.parametrize(("certified", "delivered"), [("localhost", True), ("another.test", False)])
def test_tls_checks_the_name_though_the_request_goes_to_an_address(
    project, settings, tmp_path, monkeypatch, certified, delivered
):
    command = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN={certified} "
    command += f"-addext subjectAltName=DNS:{certified} -keyout key.pem -out cert.pem"
    subprocess.run([program("openssl"), *command.split()], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    settings.ALLOW_PRIVATE_WEBHOOKS = True
    receiver = Receiver()
    receiver.socket = context.wrap_socket(receiver.socket, server_side=True)
    host = f"localhost:{receiver.server_port}"
    with receiver:
        send_test(add_destination(project, "webhook", f"https://{host}/hook"))
        deliver()
    assert [request.headers["Host"] for request in receiver.requests] == [host] * delivered


def test_an_answer_that_trickles_is_given_up_on(project, settings, monkeypatch):
    def trickle(listener):
        with listener.accept()[0] as peer, suppress(OSError):
            for byte in b"HTTP/1.1 200 OK\r\nX-Slow: " + b"a" * 200 + b"\r\n\r\n":
                peer.send(bytes([byte]))
                time.sleep(0.05)

    settings.ALLOW_PRIVATE_WEBHOOKS = True
    monkeypatch.setattr(sending, "TOTAL_SECONDS", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, args=[listener], daemon=True).start()
        send_test(add_destination(project, "webhook", f"http://127.0.0.1:{listener.getsockname()[1]}/"))
        deliver()
    assert project.destinations.get().last_result == f"{sending.UNFINISHED} It will be tried again."


def test_silent_receivers_hold_up_no_log(start_server):
    server = start_server(TRIAGE_ALLOW_PRIVATE_WEBHOOKS="1")
    with socket.create_server(("127.0.0.1", 0)) as silent, server.client() as api:
        silent.settimeout(60)
        server.add_destination("default", f"http://127.0.0.1:{silent.getsockname()[1]}/")
        for who in ("baker", "pilot"):  # One message for each worker process.
            api.post("/api/v1/reports", content=unknown_crash_log(f"the {who} overslept"))
        with silent.accept()[0], silent.accept()[0]:
            assert api.post("/api/v1/reports?wait=10", content=healthy_log()).json()["status"] == "done"
