import lzma
import threading

import psutil
import pytest

from tests.faults.fleet import REPORTS
from tests.support.logs import crash_log
from tests.support.services import Postgres, Redis
from tests.support.waiting import wait_for
from triage.analysis.limits import Limits
from triage.pipeline.lanes import LARGE_BYTES

pytestmark = pytest.mark.faults

ROUTINE = 'INFO:     127.0.0.1:50412 - "POST /v1/completions HTTP/1.1" 200 OK\n'


class LargeLogs:
    def test_more_large_logs_than_processes_do_not_hold_up_small_ones(self, deployment):
        fleet, workers = deployment.fleet, 2 if deployment.redis else 1
        padding = ROUTINE * (LARGE_BYTES // len(ROUTINE) + 1)
        large = [upload.result() for upload in fleet.send(2 * workers + 1, rig="hold", padding=padding)]
        wait_for(lambda: len(deployment.held()) == workers, 120, "each worker to start on a large log")

        for upload in fleet.send(10):
            assert fleet.report(upload.result(), wait=60)["status"] == "done"
        statuses = sorted(fleet.report(report_id)["status"] for report_id in large)
        assert statuses == ["queued"] * (workers + 1) + ["running"] * workers

        wait_for(lambda: deployment.release() or fleet.unfinished() == [], 120, "the large logs", pause=0.5)
        assert [deployment.analyses_of(report_id) for report_id in large] == [1] * len(large)
        fleet.audit()


class TestOnRedis(LargeLogs):
    services = (Postgres, Redis)


class TestOnTheFolderQueue(LargeLogs):
    services = ()

    def test_a_bomb_past_the_default_limit_is_refused_in_bounded_memory_and_disk(self, deployment, record_property):
        block = (ROUTINE * 250_000).encode()
        bomb = lzma.compress(block, preset=1) * (100 * Limits().text_bytes // len(block))
        web, stored = [psutil.Process(pid) for pid in deployment.part("web")], deployment.stored_objects()
        samples, refused = [], threading.Event()

        def watch():
            while not refused.wait(0.05 if samples else 0):
                memory = sum(process.memory_info().rss for process in web)
                samples.append((memory, psutil.disk_usage(str(deployment.disk.path)).used))

        threading.Thread(target=watch).start()
        cpu_before = sum(sum(process.cpu_times()[:2]) for process in web)
        try:
            response = deployment.fleet.api.post(REPORTS, content=bomb, timeout=300)
        finally:
            refused.set()
        seconds = sum(sum(process.cpu_times()[:2]) for process in web) - cpu_before

        assert response.status_code == 413
        assert "1,073,741,824 bytes of text in a report (TRIAGE_MAX_TEXT_BYTES)" in response.json()["detail"]
        memory, disk = (max(series) - series[0] for series in zip(*samples, strict=True))
        assert memory < 100 * 2**20
        assert disk < 50 * 2**20 or not deployment.disk.is_mounted  # Others write to a shared disk.
        assert deployment.stored_objects() == stored
        assert deployment.fleet.api.post(REPORTS, params={"wait": 60}, content=crash_log()).status_code == 201
        record_property("result", f"{seconds:.0f} s of CPU, {memory >> 20} MiB of memory, {disk >> 20} MiB of disk")
