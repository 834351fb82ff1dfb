"""`rediss://` against a Redis with TLS, whose certificate is for `localhost` and signed by itself."""

import subprocess

import pytest

from tests.support.requirements import program
from tests.support.server import Server
from tests.support.services import Redis
from tests.support.waiting import free_port

SEND = """
from triage.pipeline.celery import app
try:
    app.send_task("triage.analyze", args=["0"])
    print("sent")
except Exception as error:
    print(error)
"""


@pytest.fixture(scope="module")
def tls_redis():
    service = Redis()
    command = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost "
    command += "-addext subjectAltName=DNS:localhost -keyout key.pem -out cert.pem"
    subprocess.run([program("openssl"), *command.split()], cwd=service.folder, check=True, capture_output=True)
    service.tls_port = free_port()
    options = f"--tls-port {service.tls_port} --tls-cert-file cert.pem --tls-key-file key.pem --tls-auth-clients no"
    service.command += options.split()
    with service:
        yield service


@pytest.mark.parametrize(
    ("host", "query", "answer"),
    [
        ("localhost", "", "certificate verify failed"),
        ("localhost", "?ssl_ca_certs={}/cert.pem", "sent"),
        ("127.0.0.1", "?ssl_ca_certs={}/cert.pem", "mismatch"),
        ("127.0.0.1", "?ssl_cert_reqs=none", "sent"),
    ],
)
def test_the_certificate_is_checked_unless_the_url_says_not_to(tls_redis, tmp_path, host, query, answer):
    url = f"rediss://{host}:{tls_redis.tls_port}/0{query.format(tls_redis.folder)}"
    assert answer in Server(tmp_path, TRIAGE_REDIS_URL=url).python(SEND)


def test_a_misspelt_choice_is_refused(tmp_path):
    done = Server(tmp_path, TRIAGE_REDIS_URL="rediss://localhost/0?ssl_cert_reqs=no").run("sign-in-link")
    assert done.returncode == 2 and "must be required or none" in done.stderr
