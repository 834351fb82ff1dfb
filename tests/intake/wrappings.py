"""Seeded functions that wrap a log as each carrier, encoding and archive does.

A carrier takes and gives text; an encoding gives bytes; a packing takes and gives bytes.
"""

import bz2
import codecs
import csv
import gzip
import html
import io
import json
import lzma
import random
import re
import tarfile
import textwrap
import zipfile

import zstandard


def lines_of(text):
    return text.removesuffix("\n").split("\n")


def joined(lines):
    return "".join(f"{line}\n" for line in lines)


def clock(index):
    return f"{9 + index // 360000:02}:{index // 6000 % 60:02}:{index // 100 % 60:02}"


def stamp(index, digits=9):
    return f"2025-03-04T{clock(index)}.{index % 100:02}{'1234567'[: digits - 2]}Z"


def prefixed(prefix):
    return lambda text, rng: joined(prefix(index) + line for index, line in enumerate(lines_of(text)))


def pieces_of(line, size):
    return [line[start : start + size] for start in range(0, len(line), size)] or [""]


def go_json(record):
    text = json.dumps(record, separators=(",", ":"), ensure_ascii=False)
    return text.replace("<", "\\u003c").replace(">", "\\u003e").replace("&", "\\u0026")


def docker(text, rng, size=16384):
    return joined(
        go_json({"log": piece, "stream": "stderr", "time": stamp(index)})
        for index, line in enumerate(lines_of(text))
        for piece in pieces_of(line + "\n", size)
    )


def cri(text, rng, size=16384):
    records = []
    for index, line in enumerate(lines_of(text)):
        *partial, last = pieces_of(line, size)
        records += [f"{stamp(index)} stdout P {piece}" for piece in partial] + [f"{stamp(index)} stdout F {last}"]
    return joined(records)


def journal_json(text, rng):
    return joined(
        json.dumps({"__REALTIME_TIMESTAMP": str(1741078800000000 + index), "SYSLOG_IDENTIFIER": "llm", "MESSAGE": line})
        for index, line in enumerate(lines_of(text))
    )


def github_actions(text, rng):
    lines = ["##[group]Run ./serve.sh", "##[endgroup]", *lines_of(text)]
    return joined(f"{stamp(index, 7)} {line}" for index, line in enumerate(lines))


def messages_of(text, rng):
    """Lines in groups, as a logger that is handed whole tracebacks sees them."""
    lines = lines_of(text)
    while lines:
        size = rng.choice([1, 1, 2, 30])
        yield "\n".join(lines[:size])
        lines = lines[size:]


def python_json(text, rng):
    return joined(
        json.dumps({"asctime": f"2025-03-04 {clock(index)},120", "message": message + "\n"})
        for index, message in enumerate(messages_of(text, rng))
    )


def cloudwatch(text, rng):
    out = io.StringIO()
    writer = csv.writer(out, lineterminator="\n")
    insights, stream = rng.random() < 0.5, rng.choice([[], ["AllTraffic/i-0a1b"]])
    writer.writerow(
        (["@timestamp", "@message"] if insights else ["timestamp", "message"]) + ["logStreamName"] * len(stream)
    )
    for index, message in enumerate(messages_of(text, rng)):
        time = f"2025-03-04 {clock(index)}.120" if insights else 1741078800000 + index
        writer.writerow([time, message.replace("\x1b", "#033"), *stream])
    return out.getvalue()


def k9s(text, rng):
    lines = [line.replace("\r", " ") for line in lines_of(text)]
    title = "┌──────── Logs(serving/llm-0:server)[tail] ────────┐"
    return joined([title, *(f"│ {line:<160} │" for line in lines)])


def colours(text, rng, escape="\x1b"):
    """Colour some words and some whole lines."""

    def paint(word):
        code = rng.choice(["2", "32", "1;36", "38;5;208"])
        return f"{escape}[{code}m{word[0]}{escape}[0m" if rng.random() < 0.2 else word[0]

    words = re.compile(r"(?<![^\s])[A-Za-z_]{3,}\b(?!\])")
    return joined(
        words.sub(paint, line) if rng.random() < 0.7 else f"{escape}[31m{line}{escape}[0m" for line in lines_of(text)
    )


def progress_bars(text, rng):
    bar = "".join(f"\rFetching files: {n * 25:3}%|{'█' * n:<4}| {n}/4 [00:0{n}<00:01,  1.20it/s]" for n in range(5))
    return joined(
        bar + rng.choice(["", "\r"]) + line if index == 0 or line.startswith("Traceback") else line
        for index, line in enumerate(lines_of(text))
    )


PAGE_TOP = [
    "Skip to content",
    "Navigation Menu",
    "Server will not start after the upgrade #4821",
    "Open",
    "pat-example opened this issue 3 days ago · 2 comments",
    "It worked last week, and now I get an error. Is this a bug, or am I out of memory? The log:",
]
PAGE_BOTTOM = [
    "Expected behavior",
    "The server starts without an error.",
    "sam-example commented yesterday",
    "Same problem here, it crashed twice. Any update?",
    "Sign up for free to join this conversation.",
    "Terms Privacy Security Status",
]


def saved_page(text, rng):
    top, bottom = (joined(f"<p>{line}</p>" for line in lines) for lines in (PAGE_TOP, PAGE_BOTTOM))
    start = html.escape(joined(lines_of(text)[:3]))
    return (
        "<!DOCTYPE html>\n<html><head><style>\np > b { color: red }\n</style>\n"
        "<script>\nthrow new TypeError('x < y');\n</script></head>\n"
        f'<body>{top}<div class="log"\n  data-copy="{start}"><pre><code>{html.escape(text)}'
        f"</code></pre></div>\n{bottom}</body></html>\n"
    )


# These give back exactly the lines that went in.
EXACT_CARRIERS = {
    "docker": docker,
    "docker-partial": lambda text, rng: docker(text, rng, rng.randrange(40, 120)),
    "cri": cri,
    "cri-partial": lambda text, rng: cri(text, rng, rng.randrange(40, 120)),
    "kubectl-timestamps": prefixed(lambda index: f"{stamp(index)} "),
    "kubectl-prefix": prefixed(lambda index: f"[pod/llm-7d9c-x2k/server] {stamp(index)} "),
    "compose": prefixed(lambda index: "llm-1  | "),
    "compose-colour": prefixed(lambda index: "\x1b[36mllm_1     |\x1b[0m "),
    "journald": prefixed(lambda index: f"Mar 04 {clock(index)} gpu-7 llm[812]: "),
    "journald-iso": prefixed(lambda index: f"2025-03-04T{clock(index)}+0100 gpu-7 llm[812]: "),
    "journald-json": journal_json,
    "github-cli": prefixed(lambda index: f"smoke test\tStart the server\t{stamp(index, 7)} "),
    "gitlab": prefixed(lambda index: f"{stamp(index, 6)} 01E "),
    "jenkins": prefixed(lambda index: f"[{stamp(index, 3)}] "),
    "buildkite": prefixed(lambda index: f"\x1b_bk;t={1741078800000 + index}\x07"),
    "srun": prefixed(lambda index: " 0: "),
    "cat-n": prefixed(lambda index: f"{index + 1:6}\t"),
    "bat": prefixed(lambda index: f"{index + 1:4}   │ "),
    "grep": prefixed(lambda index: f"logs/server.log{':-'[index % 2]}{index + 1}{':-'[index % 2]}"),
    "mpirun": prefixed(lambda index: "[1,0]<stderr>:"),
    "local-ai": prefixed(lambda index: "9:05PM DBG GRPC(orca.gguf-127.0.0.1:41234): stderr "),
    "json-logging": python_json,
    "cloudwatch": cloudwatch,
    "fence": lambda text, rng: f"```{rng.choice(['', 'text', 'console'])}\n{text.rstrip()}\n```\n",
    "quote": prefixed(lambda index: "> "),
    "k9s": k9s,
    "colours": colours,
    "colour-remnants": lambda text, rng: colours(text, rng, rng.choice(["", "^[", "#033", "␛"])),
}
CARRIERS = EXACT_CARRIERS | {
    "github-actions": github_actions,
    "progress-bars": progress_bars,
    "lost-indentation": lambda text, rng: joined(line.lstrip() for line in lines_of(text)),
    "doubled-spacing": lambda text, rng: text.replace("\n", "\n\n"),
    "pasted-page": lambda text, rng: joined([*PAGE_TOP, "", *lines_of(text), "", *PAGE_BOTTOM]),
    "saved-page": saved_page,
}
QUOTINGS = {
    "ansible": lambda text: "ok: [gpu-7] => " + json.dumps({"out.stderr_lines": lines_of(text)}, indent=4),
    "escaped for Markdown": lambda text: re.sub(r"[][_*<>]", r"\\\g<0>", text),
    "indented for Markdown": lambda text: textwrap.indent(EXACT_CARRIERS["compose"](text, None), "    "),
    "printed bytes": lambda text: joined(repr(f"{line}\n".encode()) for line in lines_of(text)),
}
# Innermost first.
STACKS = [
    ("colours", "docker"),
    ("colours", "cloudwatch"),
    ("json-logging", "docker"),
    ("json-logging", "cri-partial"),
    ("json-logging", "kubectl-prefix", "github-actions"),
    ("kubectl-timestamps", "compose", "github-actions"),
    ("compose", "journald"),
    ("srun", "gitlab"),
    ("cri", "fence", "quote"),
    ("docker", "saved-page"),
    ("lost-indentation", "doubled-spacing", "pasted-page"),
]


def with_noise(text, rng, choices):
    lines = [line.encode() for line in lines_of(text)]
    for index in rng.sample(range(len(lines)), k=max(1, len(lines) // 8)):
        noise = rng.choice(choices)
        lines[index] = noise + lines[index] if index and rng.random() < 0.5 else lines[index] + noise
    return b"\n".join(lines) + b"\n"


def windows_1252(text, rng):
    """A log that this encoding cannot hold, such as one with Rich's boxes, stays in UTF-8."""
    try:
        return text.encode("cp1252")
    except UnicodeEncodeError:
        return text.encode()


ENCODINGS = {
    "utf-8": lambda text, rng: text.encode(),
    "utf-8-bom": lambda text, rng: text.encode("utf-8-sig"),
    "powershell": lambda text, rng: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be-bom": lambda text, rng: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "utf-16-le": lambda text, rng: text.encode("utf-16-le"),
    "utf-16-be": lambda text, rng: text.encode("utf-16-be"),
    "windows-1252": windows_1252,
    "stray-bytes": lambda text, rng: with_noise(text, rng, [b"\xff", b"\xfe\xff", b"\xc3", b"\xe2\x96", b"\x81"]),
    "nul-runs": lambda text, rng: b"\0" * 5001 + with_noise(text, rng, [b"\0", b"\0" * 700]),
    "crlf": lambda text, rng: text.replace("\n", "\r\n").encode(),
    "cr": lambda text, rng: text.replace("\n", "\r").encode(),
}


def zipped(members, method=zipfile.ZIP_DEFLATED):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", method) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return out.getvalue()


def tarred(members):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return out.getvalue()


PACKINGS = {
    "gzip": gzip.compress,
    "zstd": zstandard.compress,
    "bzip2": bz2.compress,
    "xz": lambda data: lzma.compress(data, preset=0),
    "zip": lambda data: zipped({"logs/server.log": data}),
    "tar": lambda data: tarred({"./logs/server.log": data}),
    "tar.gz": lambda data: gzip.compress(tarred({"server.log": data})),
    "nested": lambda data: zipped({"node.tar.zst": zstandard.compress(tarred({"server.log.gz": gzip.compress(data)}))}),
}

# Each is a tuple of steps for `wrap`.
ALL = [(name,) for name in (*CARRIERS, *ENCODINGS, *PACKINGS)] + STACKS + [("compose-colour", "powershell", "zip")]


def wrap(text, steps, seed=0):
    """The bytes of `text` after carriers, then at most one encoding, then packings."""
    rng = random.Random(f"{seed} {steps}")
    result = text
    for step in steps:
        if step in PACKINGS:
            result = PACKINGS[step](result if isinstance(result, bytes) else result.encode())
        else:
            result = (CARRIERS | ENCODINGS)[step](result, rng)
    return result if isinstance(result, bytes) else result.encode()
