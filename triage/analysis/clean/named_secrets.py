"""Secrets that are known by the name before them: in dumps, flags, variables, YAML, JSON and URLs."""

import re
from collections.abc import Iterable, Iterator

from triage.analysis.clean.credential_names import Credential, credential_named, is_secret
from triage.analysis.clean.other_lines import on_other_lines
from triage.analysis.clean.secret_values import (
    MARKER,
    Detector,
    Secret,
    end_of_lines,
    is_placeholder,
    locate,
    own_text,
)
from triage.analysis.lines.carriers.blocks import CSV_ROW

# A quote as itself, escaped once or more for JSON, doubled for CSV, or as an HTML entity.
_QUOTE = rb"""(?:\\*+(?:"{1,2}|'|&quot;|&\#(?:39|34|x27);)|\\++u002[27])"""
_GAP = rb"(?:[ \t]|\xc2\xa0|&nbsp;|\[[\d;]{1,16}m){0,200}+"
_BREAK = rb"(?:" + _GAP + rb"\\++[nrt]){0,8}+" + _GAP
_NAME = re.compile(rb"[\w.-]*+")
_NAME_LEAD = re.compile(rb"(?<=\\)(?:[nrt]|u00\w\w)|(?<=\[)[\d;]*m|(?<=%)\w\w|(?<=;)\d+m")
_SEPARATOR = re.compile(
    rb"(?P<closed>%b\]?)?%b(?:(?P<sign>=>|=(?!=)|:(?!:)|%%3D)|(?P<comma>,))?%b" % (_QUOTE, _GAP, _GAP)
)
_WRAPPER = re.compile(rb"(?:(?:Some\(|SecretStr\(|(?P<list>\[)(?!redacted))%b)*+[bfr]?(?=%b)" % (_BREAK, _QUOTE))
_OPENING = re.compile(_QUOTE)
_NEXT_ITEM = re.compile(_GAP + rb"," + _BREAK + rb"(?=" + _QUOTE + rb")")
_PAIRED_VALUE = re.compile(rb"%b?, ?%b?value%b?[:=] ?" % (_QUOTE, _QUOTE, _QUOTE))
_SCHEME = re.compile(rb"(?i:bearer|basic|token|apikey|digest|negotiate) +")
_BARE = re.compile(
    rb"(?:(?![,;&] ?[\w-]+=|&amp;[\w-]+=|&(?:quot|\#\w+);|</|<br|\[\d[\d;]*m|\#01[25]|\xe2\x94)[^\s\"'\\`]"
    rb"|\\+u00(?:3[ce]|26(?![\w-]+=))){1,8192}+"
)
_UNQUOTED_CSV = re.compile(rb'(?m)^%b[^",\n]*+\Z' % CSV_ROW.encode())
_URL_VALUE = re.compile(rb"[\w%.~+/=:-]{1,8192}+")
_FURTHER_KEY = re.compile(rb" +((?=[\w-]*\d|[\w-]+[A-Z]|[\w-]{24})[A-Za-z0-9][\w-]{7,}+)(?![^\s\"\\])")
_CODE = re.compile(
    rb"[A-Za-z_][A-Za-z_.]*+[(\[].*|(?:self|args|os|config|cfg|settings|kwargs|server_args|envs|request)\.[\w.]+"
    rb"|Some|str|bool|int|bytes|string|Optional|Union|[|>][+-]?|[(\[{]+"
)
_WORDS = frozenset(
    b"to is or and the a an in for with if as of was must can not flag option argument parameter when instead "
    b"required missing invalid expected unknown".split()
)
# From a name's last letter: the commonest ways to have no value, which one match rules out.
_NO_VALUE = re.compile(
    rb"""[A-Za-z]["']?(?:=|: )(?:None|null)(?:, |[)}\n])"""
    # The line ends here, and the next is no YAML value: it ends in a colon or a short word, also in Docker's JSON.
    rb"|[A-Za-z]: ?\n(?:[^\n]{0,400} )?(?:\S{0,80}[a-z]:|\w{2,7}\.?)\n"
    rb'|[A-Za-z]: ?\\n","stream":[^\n]{0,100}\n\{"log":"[^\n"\\]{0,400}[a-z]: ?\\n"'
)
_PROSE = re.compile(rb"(?<= )[a-z]++[,.]? [A-Za-z]")


def _named_value(data: bytes, start: int, end: int) -> Iterable[Secret]:
    """`end` is just after the character that follows the name."""
    if _PROSE.match(data, start) or _NO_VALUE.match(data, end - 2):
        return ()
    return _value_after(data, start, end)


def _value_after(data: bytes, start: int, end: int) -> Iterator[Secret]:
    while not data[end - 1 : end].isalpha():
        end -= 1
    tail = data[max(0, end - 80) : end]
    begin = end - _NAME.match(tail[::-1]).end()  # type: ignore[union-attr]
    if lead := _NAME_LEAD.match(data, begin, start):
        begin = lead.end()
    name = data[begin:end].decode()
    in_url = data[end : end + 1] == b"=" and data.endswith((b"?", b"&", b"&amp;", b"\\u0026"), 0, begin)
    if not (credential := credential_named(name, in_url=in_url)):
        return
    if in_url:
        if (value := _URL_VALUE.match(data, end + 1)) and len(value[0]) > 3 and not is_placeholder(value[0]):
            yield Secret(*value.span(), credential.kind)
        return
    separator = _PAIRED_VALUE.match(data, end) or _SEPARATOR.match(data, end)
    assert separator
    position, parts = separator.end(), separator.groupdict()
    is_pair = bool(
        parts.get("comma") and parts["closed"] and data.endswith((b"('", b"(b'", b"(b&#x27;", b"(b&#39;"), 0, begin)
    )
    is_flag = name.startswith("--") and not (parts.get("comma") and not parts["closed"])
    if not parts or parts["sign"] or is_pair or (is_flag and position > end):
        values = _quoted(data, position, credential)
        if values is None and not (parts.get("comma") or (parts.get("closed") and not parts["sign"])):
            values = _bare(data, position, name, separator[0], credential)
        if values is not None:
            yield from values
            return
    if parts.get("sign") or name.startswith("--") or b"name" in data[max(0, begin - 24) : begin]:
        yield from on_other_lines(data, begin, end, credential)


def _quoted(data: bytes, position: int, credential: Credential) -> list[Secret] | None:
    """The secrets in a quoted value or a list of them. None if there is no quoted value here."""
    if not (wrapper := _WRAPPER.match(data, position)):
        return None
    secrets: list[Secret] = []
    position = wrapper.end()
    while opening := _OPENING.match(data, position):
        start, quote = opening.end(), opening[0]
        if quote.endswith(b'""') and not re.match(rb"[^\s,)}\]\\\"]", data[start : start + 1]):
            break  # An empty string, not CSV's doubled quote.
        if data[start : start + 1] in (b",", b"}", b"\n", b""):
            return secrets or None  # The quote that ends a carrier's field.
        end = _closing(data, start, quote)
        if end is None:
            return secrets + _unclosed(data, start, quote, credential)
        scheme = _SCHEME.match(data, start, end)
        start = scheme.end() if scheme else start
        if is_secret(data[start:end], credential):
            secrets.append(Secret(start, end, credential.kind))
        if not (wrapper["list"] and (separator := _NEXT_ITEM.match(data, end + len(quote)))):
            break
        position = separator.end()
    return secrets


def _closing(data: bytes, start: int, quote: bytes) -> int | None:
    stop = data.find(b"\n", start, start + 8192)
    stop = start + 8192 if stop < 0 else stop
    end = data.find(quote, start, stop)
    while end > start and data[end - 1] == ord("\\") and not data.endswith(b"\\\\" * len(quote), start, end):
        end = data.find(quote, end + 1, stop)
    return None if end < 0 or b'"stream":' in data[start:end] else end


def _unclosed(data: bytes, start: int, quote: bytes, credential: Credential) -> list[Secret]:
    """A value that a terminal or Rich's box wrapped, or that was cut off."""
    value = _BARE.match(data, start)
    if not value or not is_secret(value[0], credential) or value[0].startswith(b"-----"):
        return []
    stop = end_of_lines(data, value.end(), 8)
    head = re.escape(value[0].decode(errors="ignore")[-20:])
    rest = re.search(head + r"""((?:[ │]*\n[ │]*[^\s"'│]+){1,3})["']""", own_text(data, start, stop))
    words = rest[1].replace("│", " ").split() if rest else []
    return [Secret(*value.span(), credential.kind), *locate(words, credential.kind, data, value.end(), stop)]


def _bare(data: bytes, position: int, name: str, separator: bytes, credential: Credential) -> list[Secret] | None:
    """The secret in a value without quotes. None if the value is not on this line."""
    scheme = _SCHEME.match(data, position) if credential.kind == "authorization" else None
    if not (found := _BARE.match(data, scheme.end() if scheme else position)):
        return None
    if b"," in found[0] and _UNQUOTED_CSV.search(data, max(0, position - 1024), position):
        found = _BARE.match(data, found.start(), data.index(b",", found.start()))
    if not found or found[0] in (b"Some(", b"[", b"|", b"|-", b">", b">-"):
        return None
    value = found[0].rstrip(b",;)}]")
    start, end = found.start(), found.start() + len(value)
    if is_placeholder(found[0]) or found[0].startswith(MARKER) or not is_secret(value, credential):
        return []
    if not scheme and _is_code_or_prose(name.encode(), separator, value, data[end : end + 3]):
        return []
    secrets = [Secret(start, end, credential.kind)]
    while name == "--api-key" and (further := _FURTHER_KEY.match(data, secrets[-1].end)):
        secrets.append(Secret(*further.span(1), credential.kind))
    return secrets


def _is_code_or_prose(name: bytes, separator: bytes, value: bytes, after: bytes) -> bool:
    """Tracebacks quote source lines, and usage messages name flags."""
    if value.lower() in _WORDS or value.startswith((b"--", name + b")")) or _CODE.fullmatch(value):
        return True
    if value == name and b"=" in separator and not name.isupper():
        return True
    if name.startswith(b"--"):
        return value.lstrip(b"[") == name[2:].upper().replace(b"-", b"_")
    if b":" in separator and re.fullmatch(rb"[A-Za-z][a-z]*:?", value) and re.match(rb" [a-z]", after):
        return True
    if not re.fullmatch(rb"(?i)(?:[a-z_.]*[_.])?(?:token|key|password|secret)", value):
        return False
    # The value reads like a variable. It is one in `{"token": hf_token}` and in `load(token=hf_token)`.
    is_assigned = b"=" in separator and not name.isupper() and (after[:1] in b",)" or b" " in separator)
    return is_assigned or _OPENING.match(separator) is not None


_ENDINGS = (
    *(
        "token",
        "api_tokens",
        "auth_tokens",
        "access_tokens",
        "key",
        "api_keys",
        "api-keys",
        "apikeys",
        "key_id",
        "keyid",
    ),
    *("password", "passwd", "passphrase", "_pwd", "_pass", "secret", "key_base", "credential", "credentials"),
    *("auth", "authorization", "cookie", "signature", "sig"),
)
_FOLLOWERS = ("=", ":", '"', "'", "\\", "&", "[", "%3d", "\n", ",", "\t", " ", "\xa0")

DETECTORS: dict[bytes, Detector] = {
    f"{ending}{follower}".encode(): _named_value
    for ending in _ENDINGS
    for follower in _FOLLOWERS
    if ending + follower not in ("token ", "token,")  # "token usage", "ms per token,"
}
_TOKENS = (b"-token ", b"_token ", b"_token,", b"hf_token ", b"hf_token,", b"sk-token ", b"authtoken ", b"token =")
DETECTORS |= dict.fromkeys((*_TOKENS, b"token  "), _named_value)

# Longer literals that win over the ones above, so that the engines' routine lines never reach a detector.
ROUTINE = (b"#token:", b"#new-token:", b"#cached-token:", b"per_token=", b"_prealloc_token:", b"full token:")
