"""Shows a set of edits the way that the user would type them: flags, `-e`, YAML or Python."""

import json
import re
import shlex
from collections.abc import Iterator

from triage.analysis.launch.rewrite import Edits, docker_words, flag_words, python_keyword
from triage.analysis.launch.settings import settings_for
from triage.analysis.tables import LAUNCH


def render_change(edits: Edits, form: str | None) -> str:
    flags = {name: flag_words(edits.engine, name, value) for name, value in edits.args.items()}
    variables = {name: value for name, value in edits.env.items() if value is not None}
    unset = [name for name in edits.env if name not in variables]
    if form == "python":
        return _python(edits, variables, unset)
    added = [word for words in flags.values() for word in words]
    removed = [settings_for(edits.engine).flag_for(name) for name, words in flags.items() if not words]
    if form in LAUNCH["yaml"]:
        lines = _in_yaml(LAUNCH["yaml"][form], added, variables, edits.container)
        return "\n".join([*lines, *(f"# remove {name}" for name in removed + unset)])
    assignments = [f"{name}={shlex.quote(value)}" for name, value in variables.items()]
    container = _docker_flags(edits)
    if form == "docker":
        words = [*container, *(f"-e {assignment}" for assignment in assignments)]
        removed, unset = removed + [f"-e {name}" for name in unset], []
    else:
        words = ["docker run", *container, *(f"-e {each}" for each in assignments)] if container else assignments
    addition = " ".join([*words, *map(shlex.quote, added)])
    parts = [
        f"remove {' '.join(removed)}" if removed else "",
        f"unset {' '.join(unset)}" if unset else "",
        f"add {addition}" if addition and (removed or unset) else addition,
    ]
    return "; ".join(filter(None, parts))


def _docker_flags(edits: Edits) -> list[str]:
    return [shlex.join(docker_words(name, value)) for name, value in edits.container.items()]


def _python(edits: Edits, variables: dict[str, str], unset: list[str]) -> str:
    lines = [f"docker run {' '.join(_docker_flags(edits))}"] if edits.container else []
    lines += [f'os.environ["{name}"] = {json.dumps(value)}' for name, value in variables.items()]
    lines += [f'os.environ.pop("{name}", None)' for name in unset]
    lines += [f"remove {name}=" for name, value in edits.args.items() if value is None]
    lines += [", ".join(python_keyword(name, value) for name, value in edits.args.items() if value is not None)]
    return "\n".join(filter(None, lines))


def _yaml(text: str) -> str:
    return text if re.fullmatch(r"[\w./=,+-]+(?::[\w./=,+-]+)*", text) else json.dumps(text)


def _in_yaml(shown: dict[str, str], flags: list[str], env: dict[str, str], container: dict[str, str]) -> Iterator[str]:
    if flags:
        is_plain = all(_yaml(word) == word for word in flags)
        yield shown["flags"].format(text=" ".join(flags) if is_plain else json.dumps(flags), list=json.dumps(flags))
    if env:
        yield shown["variables"]
    for name, value in env.items():
        yield shown["variable"].format(name=name, quoted=json.dumps(value), assignment=_yaml(f"{name}={value}"))
    for name, value in container.items():
        quantity = re.sub(r"(?i)^(\d+)([kmg])b?$", lambda size: f"{size[1]}{size[2].upper()}i", value)
        yield shown[name].format(value=_yaml(value), quantity="1" if value == "all" else _yaml(quantity))
