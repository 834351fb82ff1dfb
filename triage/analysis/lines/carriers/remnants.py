"""What terminals and browsers leave inside a line: bits of colour codes, entities, progress bars."""

import re

_ESCAPE = r"(?:\x1b|\\+(?:u001[bB]|x1[bB]|033|e)|#033|\^\[|[␛←\ufffd]|<0x1b>|<?ESC>?)"
_CODE = re.compile(
    rf"(?<!\\){_ESCAPE}\[[0-9;?]*[mKAJGhl]"
    # Without its escape character, a code must not be a duration such as [5m] or [1m30s].
    r"|\[(?:0|\d{1,3}(?:;\d{1,3})+|39)m|\[(?:\d|[0-49]\d|10[0-7])m(?! ?\d+s\b|\]|s\b|in\b)|\[[012]K|\[A(?=\[A|\r|$)"
)
_LEVEL = re.compile(r"(?<![\w.])(?:\d\d?;)*\d\d?m(?=ERROR\b|DEBUG\b| ?WARN| ?INFO\b)")
_FIELD = re.compile(
    r"(?<=[ {])m(?=(?:rank|batch_size|size|parameters|seed|time_per_token|(?:total|validation|queue|inference)_time)=)"
    r"|(?<=\{)m(?=id=)"
)
_ENTITY = re.compile(r"&(quot|lt|gt|amp|nbsp|apos|#39|#x27|#34);")
_ENTITIES = {"quot": '"', "#34": '"', "lt": "<", "gt": ">", "amp": "&", "nbsp": " "}
_BRACKETED = re.compile(r"\[(?:[0-9;]++[mKJG]|\?\d++[hl]|[AKm](?![\w-]))")
_BAR_END = re.compile(r"(?:it/s|s/it|B/s)(?:, [^\]]{0,200})?\] *+(?=[^\s\"',)])")
_BAR = re.compile(r"\d%(?:\|| Completed \|)[^\[]*\[[^\]]*\] *$")


def drop_remnants(text: str) -> str:
    if _BRACKETED.search(text):
        text = _CODE.sub("", text)
    if "mERROR" in text or "mWARN" in text or "m WARN" in text or "mINFO" in text or "m INFO" in text:
        text = _LEVEL.sub("", text)
    if "mrank=" in text or "{m" in text:
        text = _FIELD.sub("", text)
    if not text.isascii():
        text = text.replace("\xa0", " ").replace("\ufeff", "").replace("\u200b", "")
    return text


def without_entities(text: str) -> str:
    return _ENTITY.sub(lambda found: _ENTITIES.get(found[1], "'"), text)


def split_redrawn(text: str) -> list[str]:
    """Split at carriage returns and after a progress bar. Of bars in a row, only the last is kept."""
    pieces: list[str] = []
    after_bar = False
    for piece in _BAR_END.sub("\\g<0>\r", text).split("\r"):
        if piece.strip():
            is_bar = len(piece) < 400 and _BAR.search(piece) is not None
            if is_bar and after_bar:
                pieces.pop()
            pieces.append(piece)
            after_bar = is_bar
    return pieces or [""]
