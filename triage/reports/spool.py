"""Where a form's unredacted files wait during the request: in one encrypted temporary file that has no name."""

import io
from typing import IO, Any

from django.conf import settings
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler
from django.http.multipartparser import MultiPartParserError

from triage.analysis.clean.spool import SealedFile

IN_MEMORY_BYTES = 2**20


class UnlinkedUploadHandler(FileUploadHandler):
    """Django's own handler names its temporary files, and a killed process would leave them behind."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._spool = SealedFile(IN_MEMORY_BYTES, settings.FILE_UPLOAD_TEMP_DIR)
        self._received = 0
        self._refusal: Exception | None = None

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self._received += len(raw_data)
        if self._received > settings.LIMITS.text_bytes:
            self._refusal = settings.LIMITS.exceeded("text_bytes")
        elif self._refusal is None:
            try:
                self._spool.write(raw_data)
            except OSError as error:
                self._refusal = error

    def file_complete(self, file_size: int) -> "UploadedFile[bytes]":
        part = _Part(self._spool, start=self._received - file_size, size=file_size, refusal=self._refusal)
        return UploadedFile(io.BufferedReader(part), self.file_name, self.content_type, file_size)

    def upload_interrupted(self) -> None:
        """Django would drop the unfinished file and carry on with the others."""
        if self._received:
            raise MultiPartParserError("The form ends in the middle of a file.")


class _Part(io.RawIOBase):
    """One file's stretch of the spool. Closing any part ends them all."""

    def __init__(self, spool: IO[bytes], start: int, size: int, refusal: Exception | None) -> None:
        self._spool, self._start, self._size, self._position = spool, start, size, 0
        self._refusal = refusal

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        # Raised here and not while parsing, which middleware does: only the view can show the message.
        if self._refusal:
            raise self._refusal
        self._spool.seek(self._start + self._position)
        data = self._spool.read(max(0, min(len(buffer), self._size - self._position)))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def close(self) -> None:
        self._spool.close()
        super().close()
