"""The facts of one release, from the files of its wheel."""

import ast
import re
from collections.abc import Iterator
from email import message_from_string
from typing import Any

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tools.releases.flags import read_flags
from tools.releases.index import Files

Facts = dict[str, dict[str, Any]]  # By section, then by name.

# vLLM declares its variables in one table, and names former ones elsewhere. SGLang reads them in many ways.
_VARIABLE = re.compile(r"""["'](SGL(?:ANG)?_[A-Z0-9_]*[A-Z0-9])["']""")
_READ_VARIABLE = re.compile(r"""(?:getenv\(|environ\.get\(|environ\[)\s*["'](VLLM_\w+)["']""")
_DECLARED_VARIABLE = re.compile(r"^    (SGL\w+) = \(?\s*Env", re.MULTILINE)
_REGISTRY = re.compile(r"vllm/model_executor/models/(?:registry|__init__)\.py")
_ENTRY_CLASS = re.compile(r"^EntryClass\b[^=\n]*= *(\[[^\]]*\]|\([^)]*\)|\w+)", re.MULTILINE)
_LINUX = {
    "sys_platform": "linux", "platform_system": "Linux", "platform_machine": "x86_64", "python_version": "3.12",
    "python_full_version": "3.12.0",
}  # fmt: skip
_SERVING_EXTRAS = ("", "srt", "runtime-common")  # Before 0.5.3, SGLang's server was an extra.


def read_release(files: Files) -> Facts:
    declared = read_flags(files)
    return {
        "flags": declared.flags,
        "fields": dict.fromkeys(declared.fields, True),
        "successors": declared.successors,
        "variables": dict.fromkeys(_variables(files), True),
        "architectures": dict.fromkeys(_architectures(files), True),
        "pins": dict(_pins(files)),
    }


def engine_code(files: Files) -> Files:
    return {path: text for path, text in files.items() if path.endswith(".py") and "/test/" not in path}


def _variables(files: Files) -> set[str]:
    named, removed = set(), set()
    for path, text in engine_code(files).items():
        named.update((_READ_VARIABLE if path.startswith("vllm/") else _VARIABLE).findall(text))
        if path.endswith(("/environ.py", "vllm/envs.py")):
            named.update(_DECLARED_VARIABLE.findall(text))
            keys = list(_table_keys(text))
            named.update(key for table, key in keys if table == "environment_variables" and key.startswith("VLLM_"))
            removed.update(key for table, key in keys if table.lower().startswith("removed_"))
    return named - removed


def _architectures(files: Files) -> Iterator[str]:
    for path, text in files.items():
        if _REGISTRY.fullmatch(path):
            for table, key in _table_keys(text):
                if table.endswith("_MODELS") and not re.search("PREVIOUSLY|OOT|ROCM", table):
                    yield key
        elif path.startswith("sglang/srt/models/"):
            for entries in _ENTRY_CLASS.findall(text):
                yield from re.findall(r"\b[A-Za-z]\w+", re.sub("#.*", "", entries))


def _table_keys(text: str) -> Iterator[tuple[str, str]]:
    """Each key of the module's own dictionaries, with the dictionary's name."""
    for node in ast.parse(text).body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.Dict):
            name = ast.unparse(node.targets[0] if isinstance(node, ast.Assign) else node.target)
            yield from ((name, key.value) for key in node.value.keys if isinstance(key, ast.Constant))


def _pins(files: Files) -> Iterator[tuple[str, str]]:
    metadata = next(text for path, text in files.items() if re.fullmatch(r"[^/]+\.dist-info/METADATA", path))
    for needed in map(Requirement, message_from_string(metadata).get_all("Requires-Dist", [])):
        applies = not needed.marker or any(needed.marker.evaluate(_LINUX | {"extra": e}) for e in _SERVING_EXTRAS)
        if applies and needed.specifier:
            yield canonicalize_name(needed.name), ",".join(sorted(map(str, needed.specifier), reverse=True))
