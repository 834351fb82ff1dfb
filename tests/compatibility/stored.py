"""Puts a data set where today's server finds it, and reads it from there."""

import base64
import json
import sqlite3
from contextlib import closing

import psycopg
from psycopg.rows import dict_row

from tests.support.server import Server


class StoredServer(Server):
    """Its logs are in `bucket`, if there is one."""

    def __init__(self, folder, data_set, request, bucket=None, **env):
        self.bucket, self.postgres = bucket, None
        if (data_set / "postgresql.sql").exists():
            self.postgres = request.getfixturevalue("postgres_server")
            env["TRIAGE_DATABASE_URL"] = self.postgres.new_database()
        super().__init__(folder, TRIAGE_BASE_URL="http://triage.invalid", **env, **bucket.env if bucket else {})
        self.expected = json.loads((data_set / "expected.json").read_text())
        self.data_dir.mkdir()
        for name, content in json.loads((data_set / "objects.json").read_text()).items():
            if bucket:
                bucket.client().put_object(Bucket=bucket.name, Key=f"fleet/{name}", Body=base64.b64decode(content))
            else:
                (self.data_dir / name).parent.mkdir(parents=True, exist_ok=True)
                (self.data_dir / name).write_bytes(base64.b64decode(content))
        self.execute(next(data_set.glob("*.sql")).read_text(encoding="utf-8"))

    def connect(self):
        if self.postgres:
            return psycopg.connect(self.env["TRIAGE_DATABASE_URL"], autocommit=True, row_factory=dict_row)
        database = sqlite3.connect(self.data_dir / "triage.sqlite3", timeout=60)
        database.row_factory = sqlite3.Row
        database.execute("PRAGMA secure_delete = OFF")  # As most builds have it.
        return database

    def execute(self, script):
        with closing(self.connect()) as database:
            (database.execute if self.postgres else database.executescript)(script)

    def query(self, sql):
        with closing(self.connect()) as database:
            return [dict(row) for row in database.execute(sql)]

    def rows(self):
        tables = self.query(
            "SELECT tablename AS name FROM pg_tables WHERE schemaname = 'public'"
            if self.postgres
            else "SELECT name FROM sqlite_master WHERE type = 'table'"
        )
        return {
            name: sorted(self.query(f"SELECT * FROM {name}"), key=_key_of)
            for name in (table["name"] for table in tables)
            if not name.startswith(("sqlite_", "django_", "auth_permission"))
        }

    def objects(self):
        if not self.bucket:
            return [path.read_bytes() for path in self.data_dir.glob("logs/*/*")]
        client, keys = self.bucket.client(), self.bucket.keys()
        return [client.get_object(Bucket=self.bucket.name, Key=key)["Body"].read() for key in keys]

    def database_bytes(self):
        """Its files, with all that is no longer part of any row."""
        if not self.postgres:
            return b"".join(path.read_bytes() for path in self.data_dir.glob("triage.sqlite3*"))
        self.execute("CHECKPOINT")
        [found] = self.query("SELECT oid FROM pg_database WHERE datname = current_database()")
        return b"".join(path.read_bytes() for path in (self.postgres.folder / f"data/base/{found['oid']}").iterdir())


def _key_of(row):
    return row.get("id") or row.get("report_id") or row["project_id"]
