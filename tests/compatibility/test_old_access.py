"""Links and sessions of version 0.1.0 may be in the wrong hands, so the upgrade ends them."""

import sqlite3
from contextlib import closing

import httpx

from tests.compatibility.make_data_set import DATA_SETS
from tests.support.server import Server

# Stores what that version did, in its tables, before any migration has run.
OLD_ACCESS = """
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from triage.projects.keys import digest_of
for user in User.objects.get(username="milo"), User.objects.create_superuser("admin"):
    client = Client()
    client.force_login(user)
    print(client.session.session_key)
connection.cursor().execute(
    "INSERT INTO projects_signinlink (digest, expires_at, user_id) VALUES (%s, '2999-01-01', 2)", [digest_of("kept")]
)
"""


def test_only_the_operators_session_outlasts_the_upgrade(tmp_path):
    server = Server(tmp_path)
    server.data_dir.mkdir()
    with closing(sqlite3.connect(server.data_dir / "triage.sqlite3")) as database:
        database.executescript((DATA_SETS / "0.1.0" / "database.sql").read_text(encoding="utf-8"))
    milo, operator = server.python(OLD_ACCESS).split()

    def status(path, session=""):
        return httpx.get(
            server.url + path, cookies={"triage_session": session}, timeout=60, trust_env=False
        ).status_code

    try:
        server.start("web")
        assert (status("/sign-in/kept"), status("/account", milo), status("/account", operator)) == (410, 302, 200)
    finally:
        server.stop()
