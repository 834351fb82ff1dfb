"""The operator's model, from the TRIAGE_MODEL variables."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import urlsplit

DEFAULT_SECONDS = 120


class NoOpinion(Exception):
    """Its message is one sentence for the user, and never holds the key."""


@dataclass(frozen=True)
class Model:
    url: str = field(repr=False)  # It may hold a password.
    name: str = ""  # A server of one model needs none.
    key: str = field(default="", repr=False)
    seconds: int = DEFAULT_SECONDS

    @classmethod
    def from_env(cls) -> "Model | None":
        """None when there is none. Raises NoOpinion for a setting that cannot work."""
        url, name, key, seconds = (
            os.environ.get(f"TRIAGE_MODEL{suffix}", "").strip() for suffix in ("_URL", "", "_KEY", "_SECONDS")
        )
        if not url:
            return None
        if not _is_web_address(url):
            raise NoOpinion("TRIAGE_MODEL_URL must be an address such as http://127.0.0.1:8000/v1.")
        if not re.fullmatch(r"[ -~]*", key):
            raise NoOpinion("TRIAGE_MODEL_KEY holds a character that HTTP cannot carry.")
        if seconds and not (seconds.isdecimal() and 1 <= int(seconds) <= 3600):
            raise NoOpinion("TRIAGE_MODEL_SECONDS must be a whole number from 1 to 3600.")
        return cls(url, name, key, int(seconds or DEFAULT_SECONDS))

    @property
    def address(self) -> str:
        """Without credentials, for showing."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"

    @property
    def endpoint(self) -> str:
        parts = urlsplit(self.url)
        return parts._replace(path=f"{parts.path.rstrip('/')}/chat/completions").geturl()


def _is_web_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
