"""From the bytes of one file to UTF-8 with LF line ends and no terminal codes."""

import codecs
import re
from collections import Counter

from triage.analysis.clean.chunks import CHUNK_BYTES, Chunks, cut_before, gathered

_BINARY_KINDS = {
    rb"\x89PNG|\xff\xd8\xff[\xdb\xe0-\xef]|GIF8[79]a|RIFF....WEBP": "an image",
    rb"%PDF-\d": "a PDF",
    rb"\x7fELF": "a program or a core dump",
    rb'GGUF[\1-\7]\0|....\0\0\0\0\{"[\w.]+":\{|\x93NUMPY': "a file of weights",
    rb"SQLite format 3\0": "a database",
    rb"LPKSHHRH": "a systemd journal, which journalctl can print",
    rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18": "a kind of archive that cannot be opened; use zip, tar, gzip or zstd",
}
_CONTROLS = bytes([*range(9), 11, 12, *range(14, 32), 127])
_NEVER_IN_TEXT = bytes([*range(1, 7), *range(14, 27), *range(28, 32)])

_PIECE_BYTES = 16384  # One wide character makes a whole string slow.
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
_FILLER = b"\xff"  # Never in UTF-8.
_COLOUR_SAMPLE_BYTES, _FREQUENT_IN_SAMPLE = 4096, 12
_CRLF = re.compile(rb"\r\n")  # Three times as fast as `in`.
_TERMINAL_CODE = re.compile(
    rb"\x1b(?:\[[0-?]*+[@-~]|[\]_P][^\x07\x1b\n]{0,2048}+(?:\x07|\x1b\\)|[()][AB0]|[78=>M](?![A-Za-z]))"
)
# Colour codes as JSON, syslog and `cat -v` spell them. They go here so that they cannot hide a secret's name.
_SPELT_CODES = (
    (b"\\", rb"\\u001(?:(?<!\\\\u001)|(?<=[^\\]\\\\\\u001))[bB]\[[0-9;]*+[mK]"),
    (b"#", rb"#033\[[0-9;]*+[mK]"),
    (b"^", rb"\^\[\[[0-9;]*+[mK]"),
    (b"\x9b", r"␛\[[0-9;]*+[mK]".encode()),
    (b"\xbb", "\ufeff".encode()),
    (b"\xbd", "\ufffd\\[[0-9;]*+[mK]".encode()),
)


def binary_kind(head: bytes) -> str | None:
    """What to call the file that starts so, if it is not text."""
    for magic, kind in _BINARY_KINDS.items():
        if re.match(magic, head, re.DOTALL):
            return f"binary data ({kind})"
    head = head.replace(b"\0", b"")
    controls = len(head) - len(head.translate(None, _NEVER_IN_TEXT))
    invalid = len(head) - len(head.decode(errors="ignore").encode())
    is_noise = controls > len(head) * 0.1 or (controls > len(head) * 0.02 and invalid > len(head) * 0.2)
    return "binary data" if is_noise or invalid > max(3, len(head) * 0.7) else None


def plain_text(chunks: Chunks) -> Chunks:
    """Chunks of valid UTF-8 that end where lines do."""
    has_line_feeds = False
    for chunk in _at_line_ends(_decoded(gathered(chunks))):
        chunk = _without_codes(chunk)
        has_line_feeds = has_line_feeds or b"\n" in chunk
        if b"\r" in chunk and not has_line_feeds:
            chunk = chunk.replace(b"\r", b"\n")
        elif b"\r" in chunk and _CRLF.search(chunk):
            chunk = chunk.replace(b"\r\n", b"\n")
            chunk = re.sub(rb"\r(?<!\r\r)\r*+\n", b"\n", chunk) if _CRLF.search(chunk) else chunk
        yield chunk


def _decoded(chunks: Chunks) -> Chunks:
    """Without its NULs, the ASCII in UTF-16 is UTF-8 too."""
    decode = codecs.getincrementaldecoder("utf-8-sig")("ignore").decode
    for chunk in chunks:
        pieces = (decode(chunk[start : start + _PIECE_BYTES]).encode() for start in range(0, len(chunk), _PIECE_BYTES))
        text = b"".join(pieces)
        yield text.translate(None, b"\0") if b"\0" in text else text


def _at_line_ends(chunks: Chunks) -> Chunks:
    held = b""
    for chunk in chunks:
        held += chunk
        if len(held) >= CHUNK_BYTES:
            cut = cut_before(held, len(held) - 1)
            if b"\n" not in held:
                cut = held.rfind(b"\r", 0, -2) + 1 or cut
            if held[cut - 1] not in b"\r\n " and (code := held.rfind(b"\x1b", cut - 32, cut)) > 0:
                cut = code
            yield held[:cut]
            held = held[cut:]
    yield held


def _without_codes(chunk: bytes) -> bytes:
    if b"\x1b" in chunk:
        chunk = _colours_filled(chunk)
        if b"\x1b" in chunk:
            chunk = _TERMINAL_CODE.sub(b"", chunk.replace(_FILLER, b""))
    chunk = chunk.translate(None, _CONTROLS + _FILLER)
    for _ in range(4):  # Taking one out can complete another.
        size = len(chunk)
        for rare_byte, code in _SPELT_CODES:
            if rare_byte in chunk:
                chunk = re.sub(code, b"", chunk)
        if len(chunk) == size:
            break
    return chunk


def _colours_filled(chunk: bytes) -> bytes:
    """A pattern pays for each match, so a frequent code is cheaper to overwrite in a pass of its own."""
    for code, count in Counter(_COLOUR.findall(chunk, 0, _COLOUR_SAMPLE_BYTES)).most_common(8):
        if count >= _FREQUENT_IN_SAMPLE:
            chunk = chunk.replace(code, _FILLER * len(code))
    return _COLOUR.sub(b"", chunk) if b"\x1b" in chunk else chunk
