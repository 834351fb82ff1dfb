"""A model's answer, read and held against the lines that it was shown. It is not yet fitted to a launch."""

import json
import re
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pydantic import BaseModel, ValidationError
from rapidfuzz.fuzz import partial_ratio

from triage.analysis.diagnosis import Location
from triage.analysis.launch.rewrite import as_text
from triage.asking import question
from triage.asking.client import Completion, complete, harmless
from triage.asking.model import Model, NoOpinion
from triage.formats.brief import quoted_lines

_LIKENESS = 90  # Of a quote to its line, out of 100.
_LINE_IN_PROSE = re.compile(r"\b[Ll]ines? (\d{1,12})\b")


@dataclass
class Change:
    kind: str
    name: str
    value: str


@dataclass
class Suggestion:
    text: str
    changes: list[Change]


@dataclass
class Advice:
    model: str
    cause: str
    suggestions: list[Suggestion]
    evidence: list[Location] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class _Citation(BaseModel):
    line: int
    quote: str = ""


class _Change(BaseModel):
    kind: str
    name: str
    value: Any = ""


class _Fix(BaseModel):
    text: str
    changes: list[_Change] = []


class _Answer(BaseModel):
    """Looser than the schema, for a server that does not enforce it."""

    cause: str
    evidence: list[_Citation] = []
    fixes: list[_Fix | str] = []


def ask(model: Model, asked: str) -> Advice:
    """`asked` comes from `question_for`. Raises NoOpinion."""
    completion = complete(model, asked)
    answer, clean = _answer_in(completion), partial(harmless, model=model)

    def change(given: _Change) -> Change:
        value = "" if given.value is None else as_text(given.value)
        return Change(
            clean(given.kind, limit=20), clean(given.name, limit=60), clean(value, limit=question.VALUE_CHARS)
        )

    fixes = [_Fix(text=fix) if isinstance(fix, str) else fix for fix in answer.fixes]
    suggestions = [
        Suggestion(clean(fix.text, limit=question.FIX_CHARS), list(map(change, fix.changes[: question.MOST_CHANGES])))
        for fix in [fix for fix in fixes if fix.text.strip()][: question.MOST_FIXES]
    ]
    advice = Advice(completion.model, clean(answer.cause, limit=question.CAUSE_CHARS), suggestions)
    _check_lines(advice, answer.evidence[: question.MOST_CITATIONS], asked)
    return advice


def _answer_in(completion: Completion) -> _Answer:
    """A server without a reasoning parser leaves the thoughts before it, and some models fence it."""
    text = completion.text.rpartition("</think>")[2]
    try:
        answer = _Answer.model_validate(json.JSONDecoder(strict=False).raw_decode(text, max(0, text.find("{")))[0])
        if re.search(r"\w\w", answer.cause):
            return answer
    except (ValueError, ValidationError, RecursionError):
        pass
    if completion.is_cut_off:
        raise NoOpinion("The model ran out of context or tokens before it had finished its answer.")
    raise NoOpinion("The model's answer is not in the form that was asked for.")


def _check_lines(advice: Advice, citations: list[_Citation], asked: str) -> None:
    lines = [(place, " ".join(text.lower().split())) for place, text in quoted_lines(asked)]
    numbers = {place.line for place, _ in lines}
    for citation in citations:
        quote = " ".join(citation.quote[: 4 * question.VALUE_CHARS].lower().split()).removeprefix(f"{citation.line}| ")
        saying = [place for place, text in lines if quote in text or _is_like(quote, text)]
        cited = [place for place in saying if place.line == citation.line]
        if cited or (saying and len(quote) > 10):  # The right words under a wrong number.
            advice.evidence += [place for place in (cited or saying)[:1] if place not in advice.evidence]
        elif citation.line in numbers:
            advice.notes.append(f"Dropped its citation of line {citation.line}: that line does not say what it quotes.")
        else:
            advice.notes.append(
                f"Dropped its citation of line {str(citation.line)[:12]}: the log that it saw has none."
            )
    for number in _LINE_IN_PROSE.findall(" ".join([advice.cause, *(each.text for each in advice.suggestions)])):
        # It may mean a line of a source file.
        if int(number) not in numbers and not re.search(rf"(?::|line ){number}\b", asked):
            advice.notes.append(f"It speaks of line {number}, but the log that it saw has none.")
    advice.notes = list(dict.fromkeys(advice.notes))


def _is_like(quote: str, text: str) -> bool:
    return len(text) >= len(quote) * 0.8 and partial_ratio(quote, text) >= _LIKENESS
