"""Prints as many of the ranked rows as fit, in the log's order."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence

from triage.analysis.diagnosis import Diagnosis, Location
from triage.formats.brief.excerpt import Excerpt, Row
from triage.formats.brief.ranking import Pick, ranked, wording_of
from triage.formats.safety import defuse, one_line, printable

LOG_TITLE = "## Log\n"
_INSTALLED = re.compile(r".*/(?:site|dist)-packages/|.*/python/(?=sglang/)|.*/lib/(?=python3)")
_DATE = re.compile(r".*?[ T](?=\d\d:\d\d)")
_GAP, _LONG_WORD = re.compile(r"\s{3,}"), re.compile(r"\S{100,}")
_SHORTEST_ROW = 8
_LEGEND = (
    "Chosen lines, by line number. A [time process level] tag holds until the next; "
    "(+N) counts like lines left out, at least."
)


def whole_log(excerpt: Excerpt) -> str | None:
    if excerpt.whole is None:
        return None
    lines = _lines(excerpt, excerpt.whole, {index: len(row.text) for index, row in enumerate(excerpt.whole)}, None)
    return defuse("\n".join(["The whole log, by line number.", *lines]))


def chosen_lines(diagnosis: Diagnosis, excerpt: Excerpt, room: int) -> str:
    rows, picks = excerpt.rows, ranked(diagnosis, excerpt.rows)
    wordings = list(map(wording_of, rows))
    legend = _LEGEND if excerpt.lengths else "The log itself is no longer at hand. These lines were kept from it."

    def listing(chosen: Sequence[Pick]) -> str:
        widths: dict[int, int] = {}
        for pick in chosen:
            widths[pick.row] = max(pick.width, widths.get(pick.row, 0))
        return defuse("\n".join([legend, *_lines(excerpt, rows, widths, wordings)]))

    picks = picks[: room // _SHORTEST_ROW * 2]
    fitting = bisect_right(range(1, len(picks) + 1), room, key=lambda count: len(listing(picks[:count])))
    return listing(picks[:fitting])


def quoted_lines(brief: str) -> Iterator[tuple[Location, str]]:
    """Reads back the log's lines from a brief."""
    file = ""
    for line in brief.partition(f"\n{LOG_TITLE}")[2].partition("\n\n")[0].split("\n"):
        if heading := re.fullmatch(r"File (.*?)(?:, [\d,]+ lines)?:", line):
            file = heading[1]
        elif row := re.match(r"(\d+)\| (.*)", line):
            yield Location(file, int(row[1])), row[2]


def _lines(excerpt: Excerpt, rows: Sequence[Row], widths: dict[int, int], wordings: list[str] | None) -> Iterator[str]:
    left_out = Counter(wording for index, wording in enumerate(wordings or []) if index not in widths)
    file, tagged, folders = None, Row("", 0, ""), set[str]()
    for index in sorted(widths):
        row = rows[index]
        if row.file != file:
            file, length = row.file, excerpt.lengths.get(row.file)
            yield f"File {one_line(file)}" + (f", {length:,} lines:" if length else ":")
        tag = _tag(row, tagged)
        tagged = row if tag else tagged
        text = row.text if wordings is None else _clipped(row.text, widths[index])
        if row.path:
            folder = found[0] if (found := _INSTALLED.match(row.path)) else ""
            text = f"  at {row.path.removeprefix(folder) if folder in folders else row.path}{text}"
            folders.add(folder)
        more = left_out.pop(wordings[index], 0) if wordings and not row.path else 0
        yield printable(f"{row.number}| {tag}{text}{f' (+{more})' if more > 1 else ''}").replace("\n", " ")


def _tag(row: Row, previous: Row) -> str:
    def parts(one: Row) -> tuple[str, str, str]:
        return re.sub(r"[.,]\d+Z?$", "", one.stamp or ""), one.process or "", one.level or ""

    stamp, process, level = parts(row)
    if not (stamp or process or level) or parts(row) == parts(previous):
        return ""
    if (date := _DATE.match(stamp)) and (previous.stamp or "").startswith(date[0]):
        stamp = stamp[date.end() :]
    tag = " ".join(filter(None, [stamp, one_line(process, 40), level if level != "INFO" else ""]))
    return f"[{tag or level}] "


def _clipped(text: str, width: int) -> str:
    """A long message often ends in its point."""
    text = _GAP.sub("  ", text)
    if len(text) > width:
        text = _LONG_WORD.sub(lambda word: f"{word[0][:25]}[...]{word[0][-50:]}", text)
    return text if len(text) <= width + 20 else f"{text[: width * 2 // 3]} [...] {text[-(width // 3) :]}"
