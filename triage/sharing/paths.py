"""Of a path, keeps only the parts that are known to be harmless."""

import re
from collections.abc import Collection
from functools import lru_cache

from triage.formats.steps import Step
from triage.sharing.vocabulary import (
    CODE_FILE,
    CODE_FOLDERS,
    FILE,
    HARMLESS,
    MARKERS,
    MODEL,
    PRODUCTS,
    ROOTS,
    is_public_host,
)

PATH = "[path]"

_PART = rf"(?:[\w.+@~$-]|%(?!2[Ff]|5[Cc])\w\w|\[(?:{'|'.join(MARKERS)})\])"
_SLASH = r"(?:(?:\\{0,4}/){1,3}|%2[Ff])"
_BACKSLASH = r"(?:[/\\]{1,8}|%5[Cc])"
# A folder may have spaces in its name, if a separator shows where that ends.
_PATH = re.compile(
    rf"""(?<![\w.+@~$-]) (?:
        (?P<windows> (?:[A-Za-z]:|(?<![^\s'"=])\\(?=\\[\w.-]{{3,}}\\+\w\w)) (?=\\)
            (?: {_BACKSLASH} {_PART}++ (?:(?:\ {_PART}++){{1,3}}(?=\\))? )++ )
        | (?P<scheme> [a-z][a-z0-9+]{{0,12}}:{_SLASH}{{1,2}}(?<=//|\\/|2[Ff]) (?P<host>{_PART}++)(?::\d+)? )?
          {_PART}*+ (?: {_SLASH} {_PART}++ (?:(?:\ [A-Z][\w.-]*+){{1,3}}(?=/))? )++
    )""",
    re.VERBOSE,
)
_SEPARATOR = re.compile(f"({_SLASH}|{_BACKSLASH})")
_NAMELESS = re.compile(
    r"""(?: [^\W\d] | [\d._-]* | -[A-Za-z] | ~ | [A-Za-z]: | \w+%3[Aa] | \$[A-Z_]+ | \[\w+\]
    | (?:sha256-)?[0-9a-f]{8,} | [0-9a-f-]{36}
    | (?:c?python|cuda|rocm|gcc|llvm|nvidia|v|gfx|sm_?|rank_|checkpoint-|data|disk|home|nvme|card|renderD|py)-?[\d._]+
    | (?:cpython-[\d.]+-)?(?:linux-)?(?:x86_64|aarch64|sbsa)(?:-\w+)* | (?:torchinductor_|pytest-of-|~)\[user\]
    | session_[\d_-]+ | tmp[a-z0-9_]{8} | index\.crates\.io-\w+ )""",
    re.VERBOSE,
)
# What follows these was put there by an installer, the kernel or a build.
_INSTALLED = re.compile(
    r"(?:site|dist)-packages|python\d\.\d+|index\.crates\.io-\w+|rustc"
    r"|torch_compile_cache|torchinductor_\[user\]|\.aiter"
)
_SYSTEM = re.compile(
    r"/(?:proc|sys|dev(?!/shm/)|(?:usr/(?:local/)?)?(?:s?bin|lib(?:64)?|include)|v[12]"
    r"|(?:opt|usr/local)/(?:rocm[\d.-]*|cuda[\d.-]*|Ascend|hpcx|nvidia|tritonserver))/"
)
# No user would give a folder of their own these names.
_ENGINES_OWN = ("srt", "model_executor", "entrypoints", "jit", "cached_ops")
_SOURCE_TREES = ("csrc", "aten", "c10", "third_party", "rocm-libraries")
_MODEL_FOLDERS = ("model", "models")
_BEFORE_ROUTE = re.compile(r"(?:\b(?:GET|POST|PUT|HEAD|DELETE|OPTIONS) +\"?|Route: )$")
_LONGEST_REMEMBERED = 500


def _hide_path(hit: re.Match[str], rule_text: str, models: Collection[str]) -> str:
    whole, before = hit[0].rstrip(".$"), hit.string[max(0, hit.start() - 16) : hit.start()]
    is_tag_or_division = before.endswith(("<", ")", "]")) and whole.rfind("/") == 0
    is_bare_address = before.endswith(":") and re.fullmatch(r"(?:\\?/){2}[^/]*", whole)  # Its host is dealt with.
    if (
        is_tag_or_division
        or is_bare_address
        or _BEFORE_ROUTE.search(before)
        or is_public_host(hit["host"] or "")
        or whole in rule_text
    ):
        return hit[0]
    # An image's name, or a label of Kubernetes.
    if is_public_host(whole.partition("/")[0]):
        return hit[0]
    scheme = hit["scheme"] if hit["scheme"] and not hit["scheme"].endswith(f"///{hit['host']}") else ""
    keeps_last = whole.rpartition("/")[2] in models
    shorten = _remembered if len(whole) <= _LONGEST_REMEMBERED else _shortened
    if hit["scheme"] and not scheme:  # file:///data
        scheme = hit["scheme"].removesuffix(f"/{hit['host']}")
    return scheme + shorten(whole[len(scheme) :], keeps_last) + hit[0][len(whole) :]


def _shortened(path: str, keeps_last: bool) -> str:
    pieces = _SEPARATOR.split(path)
    parts, separators = pieces[::2], ["", *pieces[1::2]]
    if not _is_path(parts) or _SYSTEM.match(path):
        return path
    tree, last = _tree_start(parts), len(parts) - 1
    keeps_last = keeps_last or bool(FILE.search(parts[last])) or parts[last - 1] in _MODEL_FOLDERS
    shown: list[str] = []
    for index, (separator, part) in enumerate(zip(separators, parts, strict=True)):
        names_model = MODEL.fullmatch(part) and (
            re.search(r"\d", part) or all(map(_may_follow_model, parts[index + 1 : index + 6]))
        )
        if index >= tree or _is_harmless(part) or names_model or (index == last and keeps_last):
            shown += [separator, part]
        elif shown[-1:] != [PATH]:
            shown += [separator, PATH]
    return "".join(shown)


_remembered = lru_cache(maxsize=4096)(_shortened)


def _is_path(parts: list[str]) -> bool:
    """As against tokens/s, mean/median/p99 or a model's id."""
    if re.fullmatch(r"|\.\.?|~.*|\$\w+|[A-Za-z]:|-[A-Za-z]|\[\w+\]", parts[0]) or FILE.search(parts[-1]):
        return True
    return len(parts) > 2 and any(part.lower() in ROOTS or part in _MODEL_FOLDERS for part in parts[:-1])


def _tree_start(parts: list[str]) -> int:
    """From where on the path lies inside published code."""
    is_code = CODE_FILE.search(parts[-1])
    # A compiler or a logger gives a file from the root of its package.
    is_in_package = parts[0].isidentifier() and not ROOTS.intersection(parts[:-1]) and not parts[-1].endswith(".py")
    if is_code and (is_in_package or parts[0] in PRODUCTS):
        return 0
    for index, part in enumerate(parts[:-1]):
        if _INSTALLED.fullmatch(part) and (not part.startswith("python") or parts[index - 1].startswith("lib")):
            return index
        if part in _ENGINES_OWN and PRODUCTS.intersection(parts[max(0, index - 3) : index]):
            return index
        if is_code and (part in _SOURCE_TREES or (part.lower() in PRODUCTS and parts[index + 1] in CODE_FOLDERS)):
            return index
    return len(parts)


def _is_harmless(part: str) -> bool:
    return part.lower() in HARMLESS or bool(_NAMELESS.fullmatch(part))


def _may_follow_model(part: str) -> bool:
    return _is_harmless(part) or bool(FILE.search(part) or MODEL.fullmatch(part))


def path_step(rule_text: str, models: Collection[str]) -> Step:
    return Step(("/", "\\", "%2f"), _PATH, lambda hit: _hide_path(hit, rule_text, models))
