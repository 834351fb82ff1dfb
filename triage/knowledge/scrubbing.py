"""Takes secrets, and one report's particulars, out of stored rules and drafts. Their comments and layout stay."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from triage.knowledge.models import Backtest, TeamRule
from triage.knowledge.titles import ANY_WORD, generalised, is_as_drafted
from triage.reports.documents import redacted, texts_in

Redact = Callable[[str], str]


def scrub_rules(project_id: int, redact: Redact) -> bool:
    """For workers only. True if any changed."""
    changed = False
    rules, backtests = TeamRule.objects.filter(project=project_id), Backtest.objects.filter(project=project_id)
    for stored in rules.values("pk", "yaml", "data_json"):
        if (fields := _scrubbed_fields(stored, redact)) != stored:
            changed |= bool(rules.filter(pk=fields.pop("pk")).update(**fields))
    for pk, *tried in backtests.values_list("pk", "yaml", "faults", "rules"):
        text, faults = _scrubbed_yaml(tried[0], redact), redacted(tried[1], redact)
        checked = [_scrubbed_fields(fields, redact) for fields in tried[2]]
        if [text, faults, checked] != tried:
            changed |= bool(backtests.filter(pk=pk).update(yaml=text, faults=faults, rules=checked))
    return changed


def _scrubbed_fields(fields: Any, redact: Redact) -> dict[str, Any]:
    data = json.loads(fields["data_json"])
    scrubbed = _scrubbed(data, redact)
    data_json = fields["data_json"] if scrubbed == data else json.dumps(scrubbed)
    return {**fields, "yaml": _scrubbed_yaml(fields["yaml"], redact), "data_json": data_json}


def _scrubbed(rule: Any, redact: Redact) -> Any:
    """Only what a draft takes from the log. The rest is a person's, and may well say `--api-key YOURS`."""
    if not isinstance(rule, dict):
        return rule
    examples = list(texts_in(rule.get("examples")))
    lost = {word for text in examples for word in set(text.split()) - set(redact(text).split())}
    new = dict(rule)
    if "examples" in rule:
        new["examples"] = _mapped(rule["examples"], redact)
    if isinstance(when := rule.get("when"), dict):
        new["when"] = _mapped(when, lambda text: " ".join(_opened(part, lost) for part in text.split(" ")))
        if new["when"] != when and isinstance(rule.get("source"), str):
            new["source"] = rule["source"].partition("?")[0]  # A search for the pattern's words.
        pattern, title = new["when"].get("event") or new["when"].get("error"), rule.get("title")
        if isinstance(pattern, str) and isinstance(title, str):
            is_drafted = is_as_drafted(title, pattern, examples)
            new["title"] = generalised(title, pattern, redact) if is_drafted else title
            for word in lost.intersection(new["title"].split()):
                new["title"] = new["title"].replace(word, redact(word))
    return new


def _opened(part: str, lost: set[str]) -> str:
    return ANY_WORD if re.sub(r"\\(.)", r"\1", part.removesuffix(r"\b")) in lost else part


def _mapped(value: Any, change: Redact) -> Any:
    if isinstance(value, dict):
        return {key: _mapped(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_mapped(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _scrubbed_yaml(text: str, redact: Redact) -> str:
    try:
        # A draft may hold anything, and what an alias expands to has no bound.
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text)):
            return redact(text)
        root, rules = yaml.compose(text), yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        return redact(text)
    if root is None or not isinstance(rules, list):
        return redact(text)
    for node, value in reversed(list(_changes(root, [_scrubbed(rule, redact) for rule in rules]))):
        start, end = node.start_mark.index, node.end_mark.index
        ending = text[start:end][len(text[start:end].rstrip()) :]  # A block takes in its line ends.
        text = text[:start] + json.dumps(value, ensure_ascii=False) + ending + text[end:]
    return text


def _changes(node: yaml.Node, value: Any) -> Iterator[tuple[yaml.Node, str]]:
    if isinstance(node, yaml.MappingNode) and isinstance(value, dict):
        for key, item in node.value:
            yield from _changes(item, value.get(key.value))
    elif isinstance(node, yaml.SequenceNode) and isinstance(value, list):
        for item, new in zip(node.value, value, strict=False):
            yield from _changes(item, new)
    elif isinstance(value, str) and node.value != value:
        yield node, value
