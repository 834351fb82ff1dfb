"""Lists a project's wheels on pip's package index, and reads their Python without downloading the rest."""

import ast
import io
import re
import ssl
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from urllib.parse import urljoin

import httpx
from packaging.utils import parse_wheel_filename

Files = dict[str, str]  # By their path in the wheel.

_BLOCK = 1 << 21


class IndexProblem(Exception):
    pass


@dataclass(frozen=True)
class Wheel:
    url: str
    size: int
    date: str


class Index:
    def __init__(self) -> None:
        config = dict(line.split("=", 1) for line in _pip("config", "list").splitlines())

        def setting(name: str) -> str | None:
            keys = (f"{scope}.{name}" for scope in (":env:", "install", "global"))
            return next((ast.literal_eval(config[key]) for key in keys if key in config), None)

        url = setting("index-url") or re.findall(r"\(default\s+(https://[^\s)]+)", _pip("download", "--help"))[0]
        self._url = url.rstrip("/")
        trust = ssl.create_default_context(cafile=setting("cert"))
        self._client = httpx.Client(timeout=180, follow_redirects=True, verify=trust)

    def wheels(self, project: str) -> dict[str, Wheel]:
        """A wheel for Linux on x86 of each final release, oldest first."""
        kind = "application/vnd.pypi.simple.v1+json"
        page = self._client.get(f"{self._url}/{project}/", headers={"Accept": kind}).raise_for_status()
        if not page.headers.get("content-type", "").startswith(kind):
            raise IndexProblem("pip's index does not answer in JSON (PEP 700), so it gives no dates")
        found = {}
        for file in page.json()["files"]:
            if file["filename"].endswith(("x86_64.whl", "-any.whl")) and not file.get("yanked"):
                version = parse_wheel_filename(file["filename"])[1]
                if not version.is_prerelease:
                    wheel = Wheel(urljoin(str(page.url), file["url"]), file["size"], file["upload-time"][:10])
                    found.setdefault(version, wheel)
        return {str(version): found[version] for version in sorted(found)}

    def read(self, wheel: Wheel) -> Files:
        with zipfile.ZipFile(io.BufferedReader(_Remote(self._client, wheel), _BLOCK)) as archive:
            members = sorted(archive.infolist(), key=lambda member: member.header_offset)
            wanted = [member for member in members if member.filename.endswith((".py", ".dist-info/METADATA"))]
            return {member.filename: archive.read(member).decode(errors="replace") for member in wanted}


def _pip(*words: str) -> str:
    return subprocess.run([sys.executable, "-m", "pip", *words], capture_output=True, text=True, check=True).stdout


class _Remote(io.RawIOBase):
    """A file that is read by range requests."""

    def __init__(self, client: httpx.Client, wheel: Wheel) -> None:
        self._client, self._wheel, self._at = client, wheel, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._at = max(0, offset + (0, self._at, self._wheel.size)[whence])
        return self._at

    def readinto(self, buffer: memoryview) -> int:
        end = min(self._wheel.size, self._at + len(buffer))
        if end <= self._at:
            return 0
        with self._client.stream("GET", self._wheel.url, headers={"Range": f"bytes={self._at}-{end - 1}"}) as answer:
            if answer.raise_for_status().status_code != httpx.codes.PARTIAL_CONTENT:
                raise IndexProblem("pip's index does not serve parts of a file")
            content = answer.read()
        buffer[: len(content)] = content
        self._at += len(content)
        return len(content)
