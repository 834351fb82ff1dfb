"""Short ways to run the first two stages."""

import io

from triage.analysis.clean import Cleaner
from triage.analysis.lines.carriers import peel


class Pipe:
    """Not seekable, and gives less than it is asked for."""

    def __init__(self, data, step=70001):
        self._stream, self._step = io.BytesIO(data), step

    def read(self, size):
        return self._stream.read(min(size, self._step))


def clean_files(data, cleaner=None, name="server.log"):
    return {file.name: b"".join(file.chunks).decode() for file in (cleaner or Cleaner()).files(name, Pipe(data))}


def clean(data, cleaner=None):
    (text,) = clean_files(data.encode() if isinstance(data, str) else data, cleaner).values()
    return text


def peeled(text):
    return list(peel(enumerate(text.removesuffix("\n").split("\n"), 1)))


def texts(text):
    return [line.text for line in peeled(text)]
