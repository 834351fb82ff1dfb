"""What a child of `triage serve` runs."""

import os
import signal
import sys
import threading

from triage.site.startup import set_up

PROCESSES = 2  # One large log, or one busy request, does not hold up the next.


def _end_with_parent() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


def main(name: str, listener_fd: str = "") -> int:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    set_up()
    if name == "worker":
        from triage.site.worker import exit_once_idle_after_stop, run_worker

        exit_once_idle_after_stop()
        return run_worker(PROCESSES)
    from triage.site.web import run_web

    run_web(int(listener_fd), PROCESSES)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
