"""A report's timeline: the phases, and a lane for each process with its errors."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

from triage.analysis.diagnosis import Diagnosis, Event
from triage.analysis.lines.times import moment_of
from triage.pages.anchors import LogLinks
from triage.pages.charts import Chart, plain
from triage.pages.presentation import ERROR_ROLES
from triage.pages.words import name_of

MOST_ERRORS = 200
MOST_LANES = 16
PHASE_LANE = "Phase"
UNNAMED_LANE = "Unnamed process"
_UNITS = ((3600, "Hours"), (60, "Minutes"), (1, "Seconds"))
_MARKERS = {
    "consequence": {"color": "var(--accent)", "size": 11},
    "independent": {"color": "var(--warn)", "size": 11, "symbol": "square"},
    "root_cause": {"color": "var(--bad)", "size": 16, "symbol": "diamond"},
}

Placed = list[tuple[float, Event]]


def timeline(diagnosis: Diagnosis, links: LogLinks) -> Chart | None:
    """None when there is too little to draw."""
    events = diagnosis.deciding_events
    errors = sorted((e for e in events if e.role in ERROR_ROLES), key=lambda event: ERROR_ROLES.index(event.role))
    lanes = list(dict.fromkeys(_lane(event) for event in errors[:MOST_ERRORS]))[:MOST_LANES]
    drawn = {id(event) for event in errors[:MOST_ERRORS] if _lane(event) in lanes}
    shown = [event for event in events if id(event) in drawn or (event.kind == "phase" and event.data.get("phase"))]
    if len(shown) < 2:
        return None
    placed, axis = _place(shown)
    span = (placed[-1][0] - placed[0][0]) or 1
    announced = [(at, event) for at, event in placed if event.kind == "phase"]
    phases = [next(same) for _, same in groupby(announced, key=lambda pair: pair[1].data.get("phase"))]
    failures = [(at, event) for at, event in placed if event.kind != "phase"]
    rows = [PHASE_LANE] * bool(phases) + list(dict.fromkeys(_lane(event) for _, event in failures))
    data = [_phase_bars(phases, placed[-1][0] + span * 0.06, links)] if phases else []
    data += [_markers(role, failures, rows, links) for role in _MARKERS if any(e.role == role for _, e in failures)]
    layout = {
        "showlegend": False,
        "uniformtext": {"mode": "hide", "minsize": 11},
        "xaxis": {
            "title": {"text": axis, "standoff": 6},
            "range": [placed[0][0] - span * 0.02, placed[-1][0] + span * 0.07],
            "showgrid": False,
            "dtick": 1 if span < 8 else None,
        },
        "yaxis": {
            "tickvals": list(range(len(rows))),
            "ticktext": [plain(row, 22) for row in rows],
            "range": [len(rows) - 0.5, -0.6],
        },
    }
    return Chart(
        "timeline-chart",
        _who_failed_first(failures, len({one.file for one in shown}) == 1 or all(one.time for _, one in failures)),
        88 + 34 * len(rows),
        data,
        layout,
    )


def _lane(event: Event) -> str:
    return event.process or UNNAMED_LANE


def _place(events: Sequence[Event]) -> tuple[Placed, str]:
    """By the clock if every event has a time; a guessed time could name the wrong process as the first to fail."""
    times = [moment.clock for event in events if (moment := moment_of(event.time or ""))]
    if len(times) == len(events) and len(set(times)) > 1:
        began = (events[times.index(min(times))].time or "").partition("T")[2][:8]
        size, unit = next(pair for pair in _UNITS if max(times) - min(times) >= 5 * pair[0] or pair[0] == 1)
        positions, axis = [(time - min(times)) / size for time in times], f"{unit} after {began}"
    elif len({event.file for event in events}) == 1:
        positions, axis = [event.line for event in events], "Line of the log"
    else:
        positions, axis = [index + 1 for index in range(len(events))], "Order in the logs"
    return sorted(zip(positions, events, strict=True), key=lambda pair: pair[0]), axis


def _phase_bars(phases: Placed, end: float, links: LogLinks) -> dict[str, Any]:
    starts = [at for at, _ in phases]
    names = [plain(name_of(str(event.data.get("phase", "")))) for _, event in phases]
    return {
        "type": "bar",
        "orientation": "h",
        "y": [0] * len(phases),
        "base": starts,
        "x": [following - at for at, following in zip(starts, [*starts[1:], end], strict=True)],
        "width": 0.75,
        "text": names,
        "textposition": "inside",
        "insidetextanchor": "middle",
        "textangle": 0,
        "textfont": {"color": "var(--text)"},
        "hovertext": [f"{name}, from line {event.line}" for name, (_, event) in zip(names, phases, strict=True)],
        "hoverinfo": "text",
        "customdata": [links.href(event.file, event.line) for _, event in phases],
        "marker": {"color": "var(--accent-soft)", "line": {"color": "var(--accent)", "width": 0.7}},
    }


def _markers(role: str, failures: Placed, rows: list[str], links: LogLinks) -> dict[str, Any]:
    chosen = [(at, event) for at, event in failures if event.role == role]
    return {
        "type": "scatter",
        "mode": "markers",
        "x": [at for at, _ in chosen],
        "y": [rows.index(_lane(event)) for _, event in chosen],
        "marker": _MARKERS[role],
        "hovertext": [f"{plain(event.summary, width=60)}<br>line {event.line}" for _, event in chosen],
        "hoverinfo": "text",
        "customdata": [links.href(event.file, event.line) for _, event in chosen],
    }


def _who_failed_first(failures: Placed, is_ordered: bool) -> str:
    related = [event for _, event in failures if event.role != "independent"]
    if not related:
        return "The phases of this run"
    cause = next((event for event in related if event.role == "root_cause"), related[0])
    if not cause.process:
        return "The log does not name the process that failed"
    if not is_ordered:
        return "The files have no times, so nothing shows who failed first"
    if related[0].process in (None, cause.process):
        return f"{cause.process} failed first"
    return f"{related[0].process} reported first, but the cause is in {cause.process}"
