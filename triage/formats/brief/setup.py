"""What ran, with which settings, on what."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from triage.analysis.diagnosis import Diagnosis
from triage.analysis.launch.settings import settings_for
from triage.analysis.rules.conditions import same_value
from triage.formats import wording
from triage.formats.brief.releases import likely_releases, release_lines
from triage.formats.prompts import PROMPT, is_prompt_setting
from triage.formats.safety import one_line

_UNSET: tuple[object, ...] = (None, False, "", "auto", [], {}, "None", "{}")
_DULL = re.compile(r"(?:.*_)?(?:seed|host|port|log_level|log_interval)|served_model_name|tokenizer(?:_path)?|model_tag")
_TELLING_PACKAGE = re.compile(r"torch|triton|flash|transformers|kernel|nccl|vllm|sglang|deep|xformers|rocm|aiter|ray")


def setup_lines(diagnosis: Diagnosis) -> Iterator[str]:
    environment, engine = diagnosis.environment, diagnosis.engine
    title = wording.ENGINE_TITLES.get(engine.name, engine.name)
    yield f"Engine: {title or 'not recognised'} {one_line(engine.version or '(version not in the log)', 60)}"
    gpus = [f"{count} x {name}" for name, count in Counter(environment.gpus).items()]
    stack = {"driver": environment.driver, "CUDA": environment.cuda, "Python": environment.python}
    yield _line("Machine", [*gpus, *(f"{name} {version}" for name, version in stack.items() if version)], 300)
    packages = sorted(environment.packages.items(), key=lambda package: not _TELLING_PACKAGE.search(package[0]))
    yield _line("Packages", (f"{name} {version}" for name, version in packages), 450)
    given = _given(diagnosis)
    yield " ".join(release_lines(diagnosis, given))[:800]
    yield _line("Set at launch", _pairs(given), 1200)
    settings, release = settings_for(engine.name), [None, *likely_releases(engine, diagnosis.args)][-1]
    others = {
        name: value
        for name, value in diagnosis.args.items()
        if not (name in given and same_value(given[name], value))
        and not _DULL.fullmatch(name)
        and _differs(value, settings.default(name, release))
    }
    # A switch that is on, or a value that has a known default, was most likely chosen by someone.
    order = sorted(others, key=lambda name: name not in settings.flags or isinstance(others[name], dict | list))
    label = "In force (what is off, unset or at a known default is left out)"
    yield _line(label, _pairs({name: others[name] for name in order}), 1500)
    yield _line("Variables", _pairs(environment.env), 600)
    yield _line("Backend", _pairs(diagnosis.backend), 400)


def _given(diagnosis: Diagnosis) -> dict[str, Any]:
    events = (event for event in diagnosis.deciding_events if event.kind == "args" and "source" in event.data)
    return {name: value for event in events for name, value in event.data.get("values", {}).items()}


def _differs(value: Any, default: Any) -> bool:
    return value not in _UNSET if default is None else value is not None and not same_value(value, default)


def _pairs(values: Mapping[str, Any]) -> Iterator[str]:
    for name, value in values.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        text = PROMPT if isinstance(value, str) and is_prompt_setting(name) else text
        yield f"{name}={one_line(text, 50 if isinstance(value, list) else 160)}"


def _line(label: str, items: Iterable[str], room: int) -> str:
    kept, left_out = list[str](), 0
    for item in map(one_line, items):
        if len(item) < room:
            kept.append(item)
            room -= len(item) + 2
        else:
            left_out += 1
    return f"{label}: {', '.join(kept)}{f', and {left_out} more' if left_out else ''}" if kept else ""
