"""Room on a full disk. SQLite must write in order to delete, so a file beside it holds some space back for that."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from django.core.files.storage import default_storage
from django.db import connection

from triage.reports.disk import RESERVE_BYTES, DurableStorage

BALLAST_BYTES = 8 * 2**20
SLICE_BYTES = 2**20  # Given up at a time, since whatever filled the disk may take that too.


def lay_ballast() -> None:
    """If the disk has room to spare."""
    if (path := _ballast()) and _free(path) > RESERVE_BYTES + BALLAST_BYTES:
        with suppress(OSError), path.open("ab") as ballast:
            ballast.write(bytes(max(0, BALLAST_BYTES - ballast.tell())))


def make_room(*, although_free: bool = False) -> None:
    """Before a write that people need in order to free space. A quota can bind `although_free`."""
    with suppress(OSError):
        if (path := _ballast()) and (although_free or _free(path) < SLICE_BYTES):
            os.truncate(path, max(0, path.stat().st_size - SLICE_BYTES))


def full_disk() -> Path | None:
    """A folder that has no room for an upload."""
    if isinstance(default_storage, DurableStorage) and default_storage.is_full("logs"):
        return Path(default_storage.path("logs"))
    if (path := _ballast()) and _free(path) < BALLAST_BYTES:
        return path.parent
    return None


def _ballast() -> Path | None:
    name = str(connection.settings_dict["NAME"])
    return Path(f"{name}-ballast") if connection.vendor == "sqlite" and Path(name).is_file() else None


def _free(file: Path) -> int:
    return shutil.disk_usage(file.parent).free
