import errno
import os
import shutil
from pathlib import Path
from typing import IO, Any

from django.core.files.storage import FileSystemStorage

# The database often shares the disk, and needs room to finish accepted reports and to delete old ones.
RESERVE_BYTES = 64 * 2**20


class DurableStorage(FileSystemStorage):
    """A saved file is on the disk, so that an acknowledged upload outlives a power cut."""

    def save(self, name: str | None, content: IO[Any], max_length: int | None = None) -> str:
        existing = self._nearest_existing(name or "")
        if self.is_full(name or ""):
            raise OSError(errno.ENOSPC, f"Less than {RESERVE_BYTES // 2**20} MiB are free", str(existing))
        name = super().save(name, content, max_length)
        path = Path(self.path(name))
        # The file, and each folder that has gained an entry.
        for entry in (path, *path.parents[: path.parents.index(existing) + 1]):
            descriptor = os.open(entry, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        return name

    def is_full(self, name: str) -> bool:
        return shutil.disk_usage(self._nearest_existing(name)).free < RESERVE_BYTES

    def _nearest_existing(self, name: str) -> Path:
        path = Path(self.path(name))
        return next(entry for entry in (path, *path.parents) if entry.is_dir())
