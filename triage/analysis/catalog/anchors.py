"""Finds the plain text that a pattern cannot match without, so that native code can search for it first."""

import re

_ESCAPED_MARK = re.compile(r"\\([^A-Za-z0-9])")
_VARIABLE_PART = re.compile(r"\\[A-Za-z]|\[[^\]]*\]")
_BRACKET = re.compile(r"[()|]")
_REQUIRED_GROUP = re.compile(r"\?(?::|=|P<\w+>)|(?!\?)")
_BREAK = re.compile(r".(?:[?*]|\{[^}]*\})|[\0.+^$]")
_SHIFT = 0xE000
_UNHIDE = {_SHIFT + code: code for code in range(128)}
_RARE_ENOUGH = 12


def anchors_of(pattern: str) -> list[str]:
    """Every match contains one of these."""
    # Escaped marks hide in the private-use range while the syntax around them is taken apart.
    text = _VARIABLE_PART.sub("\0", _ESCAPED_MARK.sub(lambda found: chr(_SHIFT + ord(found[1])), pattern))
    return [anchor.translate(_UNHIDE) for anchor in _of_alternatives(text)]


def _of_alternatives(text: str) -> list[str]:
    anchors: list[str] = []
    outside, groups, depth, start = "", [], 0, 0
    for mark in _BRACKET.finditer(text + "|"):
        depth += {"(": 1, ")": -1, "|": 0}[mark[0]]
        part = text[start : mark.start()]
        if mark[0] == "(" and depth == 1:
            outside, start = f"{outside}{part}\0", mark.end()
        elif mark[0] == ")" and depth == 0:
            if text[mark.end() : mark.end() + 1] not in ("?", "*", "{") and (opening := _REQUIRED_GROUP.match(part)):
                groups.append(part[opening.end() :])
            start = mark.end()
        elif mark[0] == "|" and depth == 0:
            anchors += _rarest(outside + part, groups)
            outside, groups, start = "", [], mark.end()
    return anchors


def _rarest(outside: str, groups: list[str]) -> list[str]:
    plain = [max(_BREAK.split(outside), key=len)]
    if len(plain[0]) >= _RARE_ENOUGH:
        return plain
    return max([plain, *map(_of_alternatives, groups)], key=lambda anchors: min(map(len, anchors)))
