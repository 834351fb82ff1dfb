"""The stable words of an error, and the fingerprint made from them."""

import hashlib
import re
from functools import lru_cache

from triage.analysis.diagnosis import EngineName, Phase
from triage.analysis.findings.finding import Finding

_CODE = (
    r"(?:signal|[Ee]rror|[Ee]rrno|code|status|exitcode|Xid \(\)|Response|capability|cuda|HTTP)"
    r"(?: is)?[ :=>\[(]+-?\d+(?:\.\d+)?"
    r"|\b[45]\d\d (?=Client|Server)"
)
_VARIABLE = (
    (r"\(Request ID: [^)]*\)|\[(?:Rank|PG|rank)[^\]]*\]|(?<=WorkNCCL)\(.*\)|(?<=Xid )\([^)]*\)", "()"),
    (r"\.? Did you mean.*| \(most likely due.*|(?:Supported|Available) (?:architectures|models|types).*|\[type=.*", ""),
    (r"^.*?(?=NCCL WARN|Assertion [`'].*' failed|Assertion `.*` failed|Caught signal)", ""),
    (r"^\S+[:(]\d+(?::\d+|\)):(?= (?:fatal )?error)|\bpid=\d+, name=\S+|process\.(?:name|cmdline).*", ""),
    (
        r"\w+://\S+|\b(?:\d{1,3}\.){3}\d{1,3}\b|\b[0-9a-f]{8}(?:-[0-9a-f]{4,12}){4}\b"
        r"|\b0x[0-9a-fA-F]+|\b[0-9a-f]{12,}\b",
        " ",
    ),
    # Of a path only the name of a library or a header is part of the failure.
    (
        r"(?:[A-Z]:\\|~|\.{0,2}/|(?<![\w/])[\w.-]+/)[\w./\\@+~=-]*?(?:(?<=[/\\])([\w+-]+\.(?:so[\d.]*"
        r"|h|dll)))?(?![\w./\\@+~=-])",
        r" \1 ",
    ),
    (r"(?<=host=)'[^']*'|(?<= ON )\S+ CANCELLED AT \S+|(?<=srun: error: )\S+: tasks? [\d,-]+", " "),
    (r"\.cpython-\d+[\w-]*|\b(?:on|ON|host|node|error:) [a-z][\w.-]*\d[\w.-]*", " "),
)
_NUMBER = re.compile(rf"(?P<code>{_CODE})|(?<!\w)(?<!\.so\.)-?\d[\d.,]*(?: ?(?:[KMGT]i?B|bytes|ms|s)\b)?")
_OUT_OF_MEMORY = re.compile(r"(?:CUDA|HIP|NPU|XPU)(?: error:)? out of memory")
_NEEDS_PHASE = re.compile(r"out of memory|illegal memory access|device-side assert|^SIG[A-Z]+$|launch failure")
_NEEDS_PLACE = re.compile(r"^(?:\S+ ){0,2}\S*$|NoneType|index out of range|^SIG(?:SEGV|ABRT|FPE)$")
_PLUMBING = re.compile(r"/torch/(?:nn/modules|utils|_ops|_dynamo)|/(?:contextlib|threading|asyncio)|^<|^$")
# Accented letters go too: they are what a wrong encoding or a stray byte leaves.
_NOT_LETTERS = re.compile(r"[^a-z0-9\u0400-\u04ff\u3040-\ud7af]+")
_MAX_STABLE_CHARS, _HASHED_CHARS, _COMPARED_CHARS, _SHORTEST_QUOTE = 400, 140, 48, 12


@lru_cache(maxsize=2048)
def _stable(text: str) -> str:
    for pattern, replacement in _VARIABLE:
        text = re.sub(pattern, replacement, text)
    text = _NUMBER.sub(lambda found: found["code"] or "N", text)
    return " ".join(text.split())[:_MAX_STABLE_CHARS]


def stable_text(finding: Finding) -> str:
    """Without sizes, ids, paths and hosts, but with codes: signal 7 is not 9, CUDA error 802 is not 803."""
    return _stable((finding.sense.gist if finding.error else finding.text)[:1500]) or _short_type(finding)


def _short_type(finding: Finding) -> str:
    return (finding.error.type or "").rpartition(".")[2] if finding.error else ""


@lru_cache(maxsize=2048)
def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text.lower())


def says_the_same(one: Finding, other: Finding) -> bool:
    """Whether one error repeats or quotes the other."""
    if not one.error or not other.error:
        return False
    short, long = sorted((_letters(stable_text(one)), _letters(stable_text(other))), key=len)
    return bool(short) and (short == long or (len(short) >= _SHORTEST_QUOTE and short[:_COMPARED_CHARS] in long))


def fingerprint(engine: EngineName, root: Finding, phase: Phase | None) -> str:
    words = stable_text(root)
    if out_of_memory := _OUT_OF_MEMORY.search(words):
        words = out_of_memory[0].replace(" error:", "")  # The advice that follows differs with PyTorch's version.
    parts = [engine, _letters(words)[:_HASHED_CHARS], *dict.fromkeys(map(_letters, re.findall(_CODE, words)))]
    if _NEEDS_PHASE.search(words):
        parts.append(phase or "")
    if _NEEDS_PLACE.search(words) and not out_of_memory:
        # A wrapper quotes a message without its type, so only a message that says little gets the type.
        function = next((frame.function for frame in reversed(root.frames) if not _PLUMBING.search(frame.path)), "")
        parts += [_short_type(root), _letters(function)]
    return "v1:" + hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]
