"""A small filesystem that only the server under test sees, and that is gone with it however the test ends."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

from tests.support.requirements import missing


class SmallDisk:
    def __init__(self, mount_point):
        mount_point.mkdir()
        script = 'mount -t tmpfs -o size=256m tmpfs "$0" && echo mounted && read line'
        command = ["unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, mount_point]
        self.holder = None
        self.is_mounted = False
        if shutil.which("unshare") and shutil.which("nsenter"):
            self.holder = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self.is_mounted = self.holder.stdout.readline() == b"mounted\n"
        self.launcher, self.path = [], mount_point
        if self.is_mounted:
            self.launcher = ["nsenter", f"--target={self.holder.pid}", "--user", "--mount", "--preserve-credentials"]
            self.path = Path(f"/proc/{self.holder.pid}/root{mount_point}")

    def fill(self, leaving=0):
        if not self.is_mounted:
            missing("a small disk needs Linux, with user namespaces allowed")
        with (self.path / "filler").open("ab", buffering=0) as filler:
            with contextlib.suppress(OSError):
                while True:
                    filler.write(bytes(2**20))
            os.truncate(filler.fileno(), filler.tell() - leaving)

    def free(self):
        (self.path / "filler").unlink(missing_ok=True)

    def close(self):
        if self.holder:
            self.holder.communicate()
