"""What a server's users sent it and what it answered, as engines log requests."""

import re

from triage.formats.steps import Step, Steps

PROMPT = "[prompt]"

_TEXTS = ("prompt", "text", "input", "output", "content", "query", "document", "instruction", "completion", "response")
_KEY = rf"(?<![\w.-])(?:[a-z]{{1,12}}_){{0,2}}(?:{'|'.join(_TEXTS)})(?:s|_value|_str)?"
_ASSIGNED = r"""\\*['"]?\ ?[:=]\ ?"""
# A quote ends the text only where the record goes on after it; one that never comes hides the rest of the line.
_QUOTED = r"""(?P<quote>\\{0,7}['"]) (?: .*? (?<!\\) (?P=quote) (?= {after} ) | .+ )"""
_FIELD = re.compile(
    rf"(?P<key> {_KEY} {_ASSIGNED} (?:Some\(|Single\(|b)? )"
    + _QUOTED.replace("{after}", r"""\s*$ | [)\]}] | [,;]\ ?\\*['"]?[\w ]{1,40}\\*['"]?\ ?[:=] | ,$ | \ [\w.]+[:=]"""),
    re.VERBOSE | re.IGNORECASE,
)
_LIST = re.compile(
    rf"""(?P<key> {_KEY} {_ASSIGNED} ) \[\s?\\*['"] (?: .*? (?<!\\)\\?['"]\s?\] (?=[,)}}\s]|$) | .+ )""",
    re.VERBOSE | re.IGNORECASE,
)
# Anyone who has the tokenizer can read these.
_TOKEN_IDS = re.compile(
    rf"(?P<key> (?:(?:prompt|input|output)(?:_token)?_ids(?:_unpadded)?|prompt|input) {_ASSIGNED} )"
    r"(?:\[\s?){1,2}\d[\d,.\s\[\]]*(?<![,\s])",
    re.VERBOSE,
)
_FLAG = re.compile(
    r"""(?P<key> (?<![\w-]) (?:--(?:system-)?prompt[\ =] | -p\ (?=['"][^\d$])) )
    (?: "(?:\\.|[^"\\])*"? | '[^']*'? | \S+ )""",
    re.VERBOSE,
)
_BARE = re.compile(
    r"""(?P<key> \b(?:Prompt|Generated\ text): | \.rs:\d+:\ (?:Input|Output): ) \ (?![\\'"\[]).+""", re.X
)


def _hide_field(hit: re.Match[str]) -> str:
    quote = hit["quote"]
    return hit[0] if hit[0] == hit["key"] + quote * 2 else f"{hit['key']}{quote}{PROMPT}{quote}"


def is_prompt_setting(name: str) -> bool:
    return name.lower().rpartition("_")[2] in ("prompt", "prompts")


STEPS = (
    Step(_TEXTS, _FIELD, _hide_field, gate=re.compile(r"""['"]""")),
    Step(("['", '["', "[\\", '[ "'), _LIST, rf"\g<key>{PROMPT}"),
    Step(("prompt", "input", "output"), _TOKEN_IDS, rf"\g<key>{PROMPT}", gate=re.compile(r"\[\s?\d")),
    Step(("-prompt", "-p "), _FLAG, rf"\g<key>'{PROMPT}'"),
    Step(("prompt: ", " text: ", "put: "), _BARE, rf"\g<key> {PROMPT}"),
)
_ALONE = Steps(STEPS)


def without_prompts(line: str) -> str:
    for step in _ALONE.for_line(line):
        line = step.pattern.sub(step.replacement, line)
    return line
