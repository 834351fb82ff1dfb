"""Holds a diagnosis against a label. docs/accuracy.md defines the labels and the figures."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from triage import Diagnosis, Match

Label = dict[str, Any]

_FIXES_READ, _ADVICE_READ = 3, 1200  # What someone on call takes in: fixes, and characters of them.


class Mark(NamedTuple):
    figure: str
    is_right: bool
    answer: object


def marks(label: Label, diagnosis: Diagnosis) -> Iterator[Mark]:
    if label["failed"]:
        yield from _of_failure(label, diagnosis)
    else:
        is_calm = diagnosis.outcome == "healthy" if label.get("healthy") else diagnosis.outcome != "failed"
        yield Mark("quiet", is_calm and not diagnosis.matches, f"{diagnosis.outcome} {_cause(diagnosis)}")
    if "warning" in label:
        advice = " ".join(_advice(warning) for warning in diagnosis.warnings)
        yield Mark("warning", bool(_named(label["warning"], advice)), advice)
    facts = {"engine": diagnosis.engine.name, "version": diagnosis.engine.version}
    for figure, value in (facts | {"attention": diagnosis.backend.get("attention")}).items():
        if label.get(figure) not in (None, "unknown"):
            yield Mark(figure, _plain(value) == _plain(label[figure]), value)
    for name, value in (label.get("args") or {}).items():
        yield Mark("args", diagnosis.args.get(name) == value, f"{name}={diagnosis.args.get(name)!r}")


def _of_failure(label: Label, diagnosis: Diagnosis) -> Iterator[Mark]:
    best = next(iter(diagnosis.matches), None)
    cause, category = _cause(diagnosis), diagnosis.root_cause and diagnosis.root_cause.category
    vouched = [Mark("cause", any(_plain(words) in _plain(cause) for words in label["cause"]), cause)]
    if "category" in label:
        vouched.append(Mark("category", category in label["category"], category))
    if "harm" in label or "avoid" in label:
        harm = _harm(label, diagnosis, best)
        vouched.append(Mark("harmless", not harm, harm))
    yield Mark("outcome", diagnosis.outcome == "failed", diagnosis.outcome)
    yield from vouched
    if label.get("fix"):
        yield Mark("fix", bool(_named(label["fix"], _advice(best))), _advice(best))
    is_confident = best is not None and best.confidence == "high"
    yield Mark("confident", is_confident, best and best.rule)
    if best and is_confident:
        yield Mark("precision", all(mark.is_right for mark in vouched), best.rule)


def _harm(label: Label, diagnosis: Diagnosis, best: Match | None) -> list[str]:
    changes = [_plain(fix.change) for fix in (best.fixes[:_FIXES_READ] if best else []) if fix.change]
    all_said = " ".join([best.explanation if best else "", _advice(best), *diagnosis.next_steps])
    wrong_way = [change for change in changes if "harm" in label and re.search(label["harm"], change)]
    return wrong_way + _named(label.get("avoid", []), all_said)


def _cause(diagnosis: Diagnosis) -> str:
    return f"{diagnosis.root_cause.type or ''}: {diagnosis.root_cause.message}" if diagnosis.root_cause else ""


def _advice(match: Match | None) -> str:
    """Without `command`, which repeats the user's own flags."""
    fixes = match.fixes[:_FIXES_READ] if match else []
    return " ".join(f"{fix.text} {fix.change or ''}" for fix in fixes)[:_ADVICE_READ]


def _named(phrases: list[str], text: str) -> list[str]:
    return [one for one in phrases if re.search(rf"(?<![^\W_]){re.escape(_plain(one))}(?![^\W_])", _plain(text))]


def _plain(value: object) -> str:
    return re.sub(r"\s+", " ", str(value).strip().lower().replace("_", "-"))
