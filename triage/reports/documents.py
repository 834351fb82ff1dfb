"""The text in stored JSON documents, whatever their shape."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

_COMMAND = "words"  # The key of a launch's words.


def texts_in(value: Any, name: str = "") -> Iterator[str]:
    """Each string, after its key where it has one: that can be all that tells what it is."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from texts_in(item, key)
    elif isinstance(value, list) and name == _COMMAND:
        yield " ".join(value)
    elif isinstance(value, list):
        for item in value:
            yield from texts_in(item, name)
    elif isinstance(value, str):
        yield value
        if name and "\n" not in value:
            yield f"{name}={value}"


def redacted(value: Any, redact: Callable[[str], str], name: str = "") -> Any:
    """The same document, with each string redacted in the light of its key, or of the word before it."""
    if isinstance(value, dict):
        return {_key(key, redact): redacted(item, redact, key) for key, item in value.items()}
    if isinstance(value, list) and name == _COMMAND:
        whole = redact(" ".join(value)).split(" ")
        if len(whole) == sum(word.count(" ") + 1 for word in value):
            pieces = iter(whole)
            return [" ".join(next(pieces) for _ in word.split(" ")) for word in value]
        return [_after(f"{before} ", word, redact) for before, word in pairwise(["", *value])]
    if isinstance(value, list):
        return [redacted(item, redact, name) for item in value]
    return _after(f"{name}=", value, redact) if isinstance(value, str) else value


def _key(key: str, redact: Callable[[str], str]) -> str:
    """A password that happens to be `environment` must not cost the document its field."""
    return key if key.replace("_", "").isalpha() and key.islower() else redact(key)


def _after(before: str, text: str, redact: Callable[[str], str]) -> str:
    text = redact(text)
    together = redact(before + text)
    return together.removeprefix(before) if together.startswith(before) else text
