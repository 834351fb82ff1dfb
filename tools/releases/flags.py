"""Reads the server's flags from `add_argument` calls and from the fields that become flags. Nothing is imported."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tools.releases.index import Files

_DECLARING = re.compile(
    r"vllm/(?:engine/arg_utils|entrypoints/(?:(?:openai|common|launchers|serve)/(?:\w+/)?cli_args|cli/serve))\.py"
    r"|sglang/srt/(?:server_args|arg_groups/fields/\w+)\.py"
)
_CONFIGS = re.compile(r"vllm/config(?:/\w+)?\.py")
_ALL_FIELDS_ARE_FLAGS = ("FrontendArgs", "BaseFrontendArgs")
_RECORDS = ("EngineArgs", "AsyncEngineArgs", "ServerArgs", *_ALL_FIELDS_ARE_FLAGS)
_FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]+")


@dataclass
class Declared:
    flags: dict[str, dict[str, Any]] = field(default_factory=dict)
    fields: set[str] = field(default_factory=set)  # The names in a dump of the arguments.
    successors: dict[str, str] = field(default_factory=dict)


def read_flags(files: Files) -> Declared:
    trees = {path: ast.parse(text) for path, text in files.items() if _DECLARING.fullmatch(path)}
    configs = [ast.parse(text) for path, text in files.items() if _CONFIGS.fullmatch(path)]
    classes = {node.name: node for tree in (*configs, *trees.values()) for node in _classes(tree)}
    records = [
        node for path, tree in trees.items() for node in _classes(tree) if node.name in _RECORDS or "/fields/" in path
    ]
    fields = {name: node for record in records for name, node in _fields(record).items()}
    found = Declared(fields=set(fields))

    def add(name: str, spellings: list[str], default: ast.expr | None, is_switch: bool) -> None:
        value = _value(default, classes)
        value = _value(fields[name].value, classes) if value is None and name in fields else value
        usual = f"--{name.replace('_', '-')}"
        flag = usual if usual in spellings else next(each for each in spellings if each.startswith("--"))
        facts = {
            "default": _resolved(name, classes) if value is None else value,
            "switch": is_switch or None,
            "flag": flag if flag != usual else None,
            "aliases": [each for each in spellings if each != flag] or None,
        }
        if is_switch and facts["default"] is False:
            del facts["default"]
        found.flags[name] = {key: value for key, value in facts.items() if value is not None}

    for record in records:
        for name, node in _fields(record).items():
            parts = _annotated(node)
            options = _keywords(parts[-1]) if parts and isinstance(parts[-1], ast.Call) else {}
            options = next((_keywords(part) for part in parts if _called(part) == "Arg"), options)
            has_help = any(isinstance(part, ast.Constant | ast.JoinedStr) or _called(part) == "Arg" for part in parts)
            if (has_help and "no_cli" not in options) or record.name in _ALL_FIELDS_ARE_FLAGS:
                first = _literal(options.get("cli_name")) or f"--{name.replace('_', '-')}"
                add(name, [first, *(_literal(options.get("aliases")) or ())], options.get("fallback"), _is_bool(node))

    for node in (node for tree in trees.values() for node in ast.walk(tree)):
        if isinstance(node, ast.Dict):  # A table of removed flags.
            for key, advice in zip(node.keys, node.values, strict=True):
                if isinstance(flag := _literal(key), str) and _FLAG.fullmatch(flag):
                    _note_successor(found, flag, _literal(advice))
        if _called(node) != "add_argument":
            continue
        spellings = [each for each in map(_literal, node.args) if isinstance(each, str) and each.startswith("-")]
        names = [_name(each) for each in spellings if each.startswith("--")]
        if not names:
            continue
        options = _keywords(node)
        action = ast.unparse(options["action"]) if "action" in options else ""
        name = next((each for each in names if each in fields), names[0])
        if "Deprecated" not in action:
            name = _literal(options.get("dest")) or name
        words = str(_literal(options.get("help")))
        if "Deprecated" in action or "deprecated" in words.lower():
            new = _literal(options.get("new_flag"))
            _note_successor(found, f"--{name}", f"use {new}" if new else words)
            if (
                "AliasStore" in action
                and "choices" not in options
                and found.successors.get(name) == new
                and " " not in new
            ):
                found.successors[name] += " {}"  # It takes the same value.
        if action == "DeprecatedAction" or (name in found.flags and "dest" in options):
            continue  # It is refused or ignored; or it is a second way to set another flag's value.
        is_switch = bool(re.search(r"store_(?:true|false|const)|BooleanOptional|StoreTrue|StoreConst", action))
        is_switch |= not action and "type" not in options and name in fields and _is_bool(fields[name])
        add(name, spellings, options.get("default"), is_switch)
        if any(path.startswith("vllm/") for path in trees):  # vLLM dumps the parser's namespace.
            found.fields.add(name)
    return found


def _note_successor(found: Declared, flag: str, advice: object) -> None:
    """Keeps the names that the advice gives, and a value where the advice is no more than that."""
    told = re.search(
        r"(?is)\b(?:use|pass|set|replaced (?:by|with)|in favou?r of) (.*?)(?: instead|\. |\.?$)", str(advice)
    )
    text = re.sub(r"[`'\"]", "", told[1]) if told else ""
    text = re.sub(r"=| to (?=\w+$)", " ", text)
    words = text if re.fullmatch(r"--[\w-]+ (?:[\w.]+|--[\w-]+)", text) else " ".join(_FLAG.findall(text)[:1])
    if words and _name(words.split()[0]) != _name(flag):
        found.successors[_name(flag)] = words


def _name(flag: str) -> str:
    return flag.lstrip("-").replace("-", "_")


def _classes(tree: ast.Module) -> Iterator[ast.ClassDef]:
    return (node for node in tree.body if isinstance(node, ast.ClassDef))


def _fields(record: ast.ClassDef) -> dict[str, ast.AnnAssign]:
    annotated = (node for node in record.body if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name))
    return {node.target.id: node for node in annotated if not node.target.id.startswith("_")}


def _annotated(node: ast.AnnAssign) -> list[ast.expr]:
    """What follows the type in `A[type, ...]`."""
    hint = node.annotation
    is_annotated = isinstance(hint, ast.Subscript) and ast.unparse(hint.value) in ("A", "Annotated")
    return hint.slice.elts[1:] if is_annotated and isinstance(hint.slice, ast.Tuple) else []


def _is_bool(node: ast.AnnAssign) -> bool:
    hint = node.annotation.slice.elts[0] if _annotated(node) else node.annotation
    return ast.unparse(hint) in ("bool", "Optional[bool]", "bool | None")


def _called(node: ast.AST) -> str | None:
    return getattr(node.func, "attr", getattr(node.func, "id", None)) if isinstance(node, ast.Call) else None


def _keywords(call: ast.Call) -> dict[str | None, ast.expr]:
    return {keyword.arg: keyword.value for keyword in call.keywords}


def _literal(node: ast.expr | None) -> Any:
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return None


def _value(node: ast.expr | None, classes: dict[str, ast.ClassDef]) -> Any:
    """A default that is a number, a boolean or one word, through `Config.name` and `Field(default=...)`."""
    if isinstance(node, ast.Attribute):
        return _default_in(ast.unparse(node.value), node.attr, classes)
    if _called(node) == "get_field":
        return _default_in(ast.unparse(node.args[0]), _literal(node.args[1]), classes)
    if _called(node) in ("field", "Field"):
        return _value(_keywords(node).get("default") or next(iter(node.args), None), classes)
    value = _literal(node)
    is_word = isinstance(value, str) and re.fullmatch(r"[\w./:-]{1,40}", value)
    return value if is_word or (isinstance(value, int | float) and abs(value) < 1e18) else None


def _default_in(record: str, name: str, classes: dict[str, ast.ClassDef]) -> Any:
    declared = _fields(classes[record]).get(name) if record in classes else None
    return _value(declared.value, classes) if declared else None


def _resolved(name: str, classes: dict[str, ast.ClassDef]) -> Any:
    """A default of None may stand for the constant that a `resolved_NAME` property gives."""
    methods = (node for record in classes.values() for node in record.body if isinstance(node, ast.FunctionDef))
    returns = (node for method in methods if method.name == f"resolved_{name}" for node in ast.walk(method))
    values = (_value(node.value, {}) for node in returns if isinstance(node, ast.Return))
    return next((value for value in values if value is not None), None)
