"""The command's process. It stays in our process group, so job control, password prompts and group kills work."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from types import FrameType

import psutil

from triage.analysis.lines.readiness import is_ready_line
from triage.cli.supervise.relay import Relay
from triage.cli.supervise.transcript import Transcript

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
OTHER_SIGNALS = (signal.SIGUSR1, signal.SIGUSR2)
GRACE_SECONDS = 10  # Between SIGTERM and SIGKILL, when it is we who end a process.
READY_LINE_CHARS = 2000
TIMED_OUT = 124  # As timeout(1) exits.


@dataclass(frozen=True)
class Ending:
    exit_code: int
    sentence: str  # The parser reads these words: see docs/command.md before changing them.
    unasked_failure: bool


class Process:
    def __init__(self, command: Sequence[str], transcript: Transcript, *, watch_ready: bool) -> None:
        """Starts the command, or raises OSError. `ready` is set only with `watch_ready`, which costs time a line."""
        self.ready = threading.Event()
        self._watch_ready = watch_ready
        self._transcript = transcript
        self._stop_signal: int | None = None
        self._family: set[psutil.Process] = set()  # Its descendants when it was told to stop.
        self._relay = Relay(self._record)
        # Into a pipe Python holds output back, which would delay the ready line and lose the last words of a crash.
        environment = {"PYTHONUNBUFFERED": "1", **os.environ}
        self._child = subprocess.Popen(
            command, stdout=self._relay.stdout, stderr=self._relay.stderr, env=environment, close_fds=False
        )
        self._handlers = {
            number: signal.signal(number, self._forward)
            for number in (*STOP_SIGNALS, *OTHER_SIGNALS)
            if signal.getsignal(number) != signal.SIG_IGN  # As under nohup.
        }
        self._relay.start()

    def wait(self, ready_timeout: float | None, stop_when_ready: bool) -> Ending:
        ending = self._watch(ready_timeout, stop_when_ready)
        if ending and ending.unasked_failure:
            self._close_record(ending)  # What it prints as we end it would hide where it stood.
        if ending:
            self._note_family()
            self._child.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(GRACE_SECONDS)
            self._child.kill()
        status = self._child.wait()
        self._end_family()
        self._relay.finish()
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        ending = ending or self._ending(status)
        self._close_record(ending)
        return ending

    def _watch(self, ready_timeout: float | None, stop_when_ready: bool) -> Ending | None:
        """Returns an ending if it is for us to end the command, and None once it has ended otherwise."""
        started = time.monotonic()
        while (ready_timeout or stop_when_ready) and self._child.poll() is None:
            if self.ready.wait(0.05):
                if stop_when_ready and self._child.poll() is None:
                    return Ending(0, "stopped on request (SIGTERM)", unasked_failure=False)
                break
            if ready_timeout and time.monotonic() - started > ready_timeout and self._child.poll() is None:
                return Ending(TIMED_OUT, f"not ready after {ready_timeout:.0f} seconds", unasked_failure=True)
        return None

    def _ending(self, status: int) -> Ending:
        code = status if status >= 0 else 128 - status
        if self._stop_signal:
            return Ending(code, f"stopped on request ({_name(self._stop_signal)})", unasked_failure=False)
        if status < 0:
            return Ending(code, f"the command was killed by signal {-status} ({_name(-status)})", unasked_failure=True)
        return Ending(code, f"the command exited with code {code}", unasked_failure=code != 0)

    def _record(self, lines: bytes) -> None:
        self._transcript.add(lines)
        if self._watch_ready and not self.ready.is_set():
            endings = (line[-READY_LINE_CHARS:] for line in lines.decode(errors="replace").splitlines())
            if any(map(is_ready_line, endings)):
                self.ready.set()

    def _close_record(self, ending: Ending) -> None:
        self._transcript.close(f"triage run: {ending.sentence}\n".encode())

    def _forward(self, number: int, _frame: FrameType | None) -> None:
        if number in STOP_SIGNALS:
            self._stop_signal = self._stop_signal or number
            self._note_family()
        # The terminal sends Ctrl-C to the command too, and servers take a second one as "skip the clean shutdown".
        if number not in (signal.SIGINT, signal.SIGQUIT) or not _in_foreground():
            self._child.send_signal(number)

    def _note_family(self) -> None:
        with suppress(psutil.Error):
            self._family.update(psutil.Process(self._child.pid).children(recursive=True))

    def _end_family(self) -> None:
        """A launch script dies without passing the signal on, and its server would keep the GPU."""
        for number in (signal.SIGTERM, signal.SIGKILL):
            for member in self._family:
                with suppress(psutil.Error):
                    member.send_signal(number)
            deadline = time.monotonic() + GRACE_SECONDS
            while any(map(_alive, self._family)) and time.monotonic() < deadline:
                time.sleep(0.05)


def _alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _in_foreground() -> bool:
    for descriptor in (0, 1, 2):
        with suppress(OSError):
            return os.tcgetpgrp(descriptor) == os.getpgrp()
    return False


def _name(number: int) -> str:
    return next((known.name for known in signal.Signals if known == number), f"SIG{number}")
