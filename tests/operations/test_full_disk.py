"""SQLite on a disk that something else has filled to the last byte."""

import httpx
import pytest

from tests.support.logs import crash_log
from tests.support.server import Server
from tests.support.small_disk import SmallDisk
from tests.support.waiting import wait_for

REPORTS = "/api/v1/reports"


@pytest.fixture
def on_small_disk(tmp_path):
    server = Server(tmp_path)
    disk = SmallDisk(server.data_dir)
    server.launcher = disk.launcher
    try:
        yield server.start(), disk
    finally:
        server.stop()
        disk.close()


def test_people_can_read_sign_in_and_delete_and_the_probe_tells(on_small_disk):
    server, disk = on_small_disk
    with server.client() as api, httpx.Client(base_url=server.url, follow_redirects=True, trust_env=False) as browser:
        ids = [api.post(f"{REPORTS}?wait=60", content=crash_log()).json()["id"] for _ in range(14)]
        link = server.sign_in_url()

        disk.fill()
        assert api.post(REPORTS, content=crash_log()).status_code == 507
        for path in (REPORTS, f"{REPORTS}/{ids[0]}", f"{REPORTS}/{ids[0]}/log", "/api/v1/issues") * 5:
            assert api.get(path).status_code == 200
        assert api.get("/readyz").json() == {"status": "unavailable", "reason": "The disk is full."}
        assert [api.get(probe).status_code for probe in ("/healthz", "/readyz")] == [200, 503]
        assert browser.get(link).status_code == 200
        assert "max_model_len" in browser.get(api.get(f"{REPORTS}/{ids[0]}").json()["url"]).text

        for report in ids[:2]:
            disk.fill()  # Whatever filled it takes what was freed.
            assert api.delete(f"{REPORTS}/{report}").status_code == 204

    server.stop()
    disk.fill()
    with server.start().client() as api:
        for report in ids[2:]:
            assert api.delete(f"{REPORTS}/{report}").status_code == 204
        assert (api.get(REPORTS).json()["items"], list(disk.path.rglob("*.zst"))) == ([], [])

        disk.free()
        wait_for(lambda: api.get("/readyz").status_code == 200, what="the probe to pass")
        assert api.post(f"{REPORTS}?wait=60", content=crash_log()).json()["status"] == "done"
